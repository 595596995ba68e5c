//! Getting the model and ONNX Runtime. Every download is checked against a pinned hash before it is used.
//!
//! The runtime comes through the user's own package client, so that their mirrors and certificates apply.

use std::{
    env::consts::{ARCH, DLL_EXTENSION, OS},
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    time::Duration,
};

use gm_messages::{Code, Error, Result, cancel::Cancel, text};
use gm_process::Job;
use gm_storage::{
    disk::{self, Durability},
    lock::Lock,
    project,
};
use sha2::{Digest, Sha256};

pub const MODEL: &str = "all-MiniLM-L6-v2-751bff37";
const MODEL_PATH: &str = "Xenova/all-MiniLM-L6-v2/resolve/751bff37182d3f1213fa05d7196b954e230abad9";
const WEIGHTS: (&str, &str) =
    ("onnx/model_quantized.onnx", "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1");
const TOKENIZER: (&str, &str) = ("tokenizer.json", "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0");

/// The system, then the wheel's version, Python version, platform tag and hash.
const WHEELS: [((&str, &str), [&str; 4]); 4] = [
    (
        ("linux", "x86_64"),
        ["1.32.0", "3.11", "manylinux_2_28_x86_64", "5a34fc4dfeb5a7b4a74c95dcba1e773d722abda720b474edf1b0c419dc6d163d"],
    ),
    (
        ("linux", "aarch64"),
        [
            "1.32.0",
            "3.12",
            "manylinux_2_28_aarch64",
            "e36c187006e7a7c8b8d6d57f1a209dd63f52430dca6c282b177718ad6b841054",
        ],
    ),
    (
        ("macos", "aarch64"),
        ["1.32.0", "3.12", "macosx_14_0_arm64", "d52510bbbcc880c13b826f7d75cdf33ac5cf0bb864d960000fc29ce73f0cb83e"],
    ),
    (
        ("macos", "x86_64"),
        ["1.23.2", "3.12", "macosx_13_0_x86_64", "218295a8acae83905f6f1aed8cacb8e3eb3bd7513a13fe4ba3b2664a19fc4a6b"],
    ),
];
const NPM_PACKAGE: (&str, &str) =
    ("onnxruntime-node@1.31.1", "d7a3de2b1bba92614abc74af909cc0ba4f4dd5347735418794edeb58cfef2d22");

const PATIENCE: Duration = Duration::from_secs(900);
const LARGEST: u64 = 256 << 20;

pub struct Files {
    pub folder: PathBuf,
    pub model: PathBuf,
    pub tokenizer: PathBuf,
    pub runtime: PathBuf,
}

fn unavailable(message: impl Into<String>) -> Error {
    let hint = "`gm models fetch` gets it; that needs the network, and pip, npm or ORT_DYLIB_PATH.";
    Error::new(Code::ModelUnavailable, message, hint)
}

fn users_runtime() -> Option<PathBuf> {
    std::env::var_os("ORT_DYLIB_PATH").filter(|path| !path.is_empty()).map(PathBuf::from)
}

fn places() -> Result<Files> {
    let folder = project::home().ok_or_else(|| unavailable("there is no home folder; set GM_HOME"))?.join("models");
    Ok(Files {
        model: folder.join(MODEL).join("model.onnx"),
        tokenizer: folder.join(MODEL).join("tokenizer.json"),
        runtime: users_runtime().unwrap_or_else(|| folder.join(format!("libonnxruntime.{DLL_EXTENSION}"))),
        folder,
    })
}

pub fn present() -> Result<Files> {
    let files = places()?;
    let missing = [&files.runtime, &files.model, &files.tokenizer].into_iter().find(|file| !file.is_file()).cloned();
    match missing {
        Some(file) if users_runtime().as_ref() == Some(&file) => {
            Err(unavailable(format!("ORT_DYLIB_PATH names {}, which is no file", file.display())))
        }
        Some(_) => Err(unavailable("the embedding model is not on this machine")),
        None => Ok(files),
    }
}

/// Fetches whatever is missing.
pub fn ensure(cancel: &Cancel, progress: &dyn Fn(&str)) -> Result<Files> {
    if let Ok(files) = present() {
        return Ok(files);
    }
    let (files, endpoint) =
        (places()?, std::env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".to_owned()));
    let host =
        reqwest::Url::parse(&endpoint).ok().and_then(|url| url.host_str().map(str::to_owned)).unwrap_or_default();
    let offline = || {
        Err(Error::new(
            Code::ModelUnavailable,
            "GM_OFFLINE keeps gm from fetching the embedding model",
            "Unset it, and run `gm models fetch`.",
        ))
    };
    if project::is_offline_for(&host) {
        return offline();
    }
    let _only_fetch = Lock::take(&files.folder.join("lock"), "the download of the model", PATIENCE, cancel)?;
    for (file, (name, hash)) in
        [(&files.tokenizer, TOKENIZER), (&files.model, WEIGHTS)].into_iter().filter(|(file, _)| !file.is_file())
    {
        progress(&format!("fetching {name}"));
        let bytes = download(&format!("{}/{MODEL_PATH}/{name}", endpoint.trim_end_matches('/')))?;
        disk::write(file, &checked(name, bytes, hash)?, Durability::Synced)?;
        cancel.check()?;
    }
    if !files.runtime.is_file() && users_runtime().is_none() {
        // Where a package client connects is its own business, so offline it is not started.
        if project::is_offline_for("") {
            return offline();
        }
        progress("fetching ONNX Runtime");
        let library = by_pip(cancel).or_else(|first| {
            by_npm(cancel).map_err(|second| unavailable(format!("{}; {}", first.message, second.message)))
        })?;
        disk::write(&files.runtime, &library, Durability::Synced)?;
    }
    present()
}

fn checked(name: &str, bytes: Vec<u8>, pinned: &str) -> Result<Vec<u8>> {
    match hex::encode(Sha256::digest(&bytes)) {
        found if found == pinned => Ok(bytes),
        found => Err(unavailable(format!("{name} has the sha256 {found}, not the pinned one, and was thrown away"))),
    }
}

fn download(url: &str) -> Result<Vec<u8>> {
    gm_web::prepare_tls();
    let get = || {
        reqwest::blocking::Client::builder()
            .timeout(PATIENCE)
            .connect_timeout(Duration::from_secs(20))
            .build()?
            .get(url)
            .send()?
            .error_for_status()
    };
    let failed =
        |cause: &dyn std::fmt::Display| unavailable(format!("the embedding model cannot be downloaded: {cause}"));
    read_all(get().map_err(|cause| failed(&cause.without_url()))?).map_err(|cause| failed(&cause))
}

fn read_all(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(LARGEST).read_to_end(&mut bytes).map(|_| bytes)
}

/// Runs a package client in an empty folder, away from any project's settings, and checks the one file it leaves.
fn package(command: &[&str], hash: &str, cancel: &Cancel) -> Result<Vec<u8>> {
    let failed =
        |cause: &dyn std::fmt::Display| unavailable(format!("{} could not fetch ONNX Runtime: {cause}", command[0]));
    let dir = tempfile::tempdir().map_err(|cause| failed(&cause))?;
    let mut client = gm_process::command(command[0], dir.path());
    client.args(&command[1..]);
    let finished = Job::new(client, PATIENCE).run(cancel)?;
    let file = dir.path().read_dir().into_iter().flatten().flatten().next().filter(|_| finished.succeeded());
    let said = finished.stderr.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
    let file = file.ok_or_else(|| failed(&text::clip(&gm_secrets::redact(said), 200)))?;
    checked("ONNX Runtime", File::open(file.path()).and_then(read_all).map_err(|cause| failed(&cause))?, hash)
}

fn is_runtime(member: &Path) -> bool {
    member.file_name().is_some_and(|name| name.to_string_lossy().starts_with("libonnxruntime."))
}

fn by_pip(cancel: &Cancel) -> Result<Vec<u8>> {
    let none = || unavailable(format!("there is no ONNX Runtime wheel for {OS} on {ARCH}"));
    let (_, [version, python, platform, hash]) =
        WHEELS.into_iter().find(|(system, _)| *system == (OS, ARCH)).ok_or_else(none)?;
    let wheel =
        ["--only-binary=:all:", "--python-version", python, "--platform", platform, &format!("onnxruntime=={version}")];
    let bytes =
        package(&[&["python3", "-m", "pip", "download", "--quiet", "--no-deps"], &wheel[..]].concat(), hash, cancel)?;
    let mut archive = zip::ZipArchive::new(io::Cursor::new(bytes)).map_err(Error::internal)?;
    for at in 0..archive.len() {
        let member = archive.by_index(at).map_err(Error::internal)?;
        if member.enclosed_name().is_some_and(|name| is_runtime(&name)) {
            return read_all(member).map_err(Error::internal);
        }
    }
    Err(none())
}

fn by_npm(cancel: &Cancel) -> Result<Vec<u8>> {
    let bytes =
        package(&["npm", "pack", "--ignore-scripts", "--loglevel=error", NPM_PACKAGE.0], NPM_PACKAGE.1, cancel)?;
    let system =
        Path::new(&OS.replace("macos", "darwin")).join(ARCH.replace("x86_64", "x64").replace("aarch64", "arm64"));
    let is_ours = |member: &Path| is_runtime(member) && member.parent().is_some_and(|dir| dir.ends_with(&system));
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(bytes.as_slice()));
    let member =
        archive.entries().map_err(Error::internal)?.flatten().find(|it| it.path().is_ok_and(|path| is_ours(&path)));
    read_all(member.ok_or_else(|| unavailable(format!("npm has no ONNX Runtime for {OS} on {ARCH}")))?)
        .map_err(Error::internal)
}

//! A mount namespace with overlays, which needs Linux 5.11 and, for anyone but root, user namespaces.
#![allow(unsafe_code, reason = "a namespace is entered between fork and exec, where these calls allocate nothing")]

use std::{
    ffi::{CStr, CString},
    fs::{self, File},
    io,
    os::{
        fd::AsFd,
        unix::{ffi::OsStrExt, process::CommandExt},
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use rustix::{
    fs::{Mode, OFlags},
    mount::{self, MountFlags, MountPropagationFlags},
    process::{getegid, geteuid},
    thread::{self, LinkNameSpaceType, UnshareFlags},
};

use super::Plan;
use crate::files;

/// Keeps the namespace alive. Its input closes only if gm dies, and then it removes what was written, once the
/// processes in the view have been ended.
const KEEPER: &str = r#"
trap '' HUP INT TERM
read -r _
sleep 0.5
chmod -R u+rwX "$1"
rm -rf "$1"
"#;

pub struct View {
    keeper: Child,
    has_user_namespace: bool,
}

pub fn mount_points() -> io::Result<Vec<PathBuf>> {
    let table = fs::read("/proc/self/mountinfo")?;
    let points = table.split(|byte| *byte == b'\n').filter_map(|line| line.split(|byte| *byte == b' ').nth(4));
    let unescape = |point: &[u8]| {
        let escapes = [("\\040", " "), ("\\011", "\t"), ("\\012", "\n"), ("\\134", "\\")];
        escapes.iter().fold(String::from_utf8_lossy(point).into_owned(), |text, (code, it)| text.replace(code, it))
    };
    Ok(points.map(|point| unescape(point).into()).collect())
}

fn c_string(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

fn write_to(file: &CStr, text: &str) -> io::Result<()> {
    let file = rustix::fs::open(file, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
    rustix::io::write(file, text.as_bytes())?;
    Ok(())
}

impl View {
    pub fn start(plan: &Plan) -> io::Result<Self> {
        let mut overlays = Vec::new();
        for (number, overlay) in plan.overlays.iter().enumerate() {
            // The options name each folder from `scratch`, so no character of a real path needs escaping.
            files::symlink(&overlay.from, &plan.scratch.join(format!("lower{number}")))?;
            files::make_private_dir(&plan.scratch.join(format!("upper{number}")))?;
            files::make_private_dir(&plan.scratch.join(format!("work{number}")))?;
            files::make_private_dir(&overlay.at)?;
            // Without `volatile`, letting go of an overlay flushes the whole disk.
            let options = format!(
                "lowerdir=lower{number},upperdir=upper{number},workdir=work{number},userxattr,volatile,index=off"
            );
            overlays.push((c_string(&overlay.at)?, CString::new(options)?));
        }
        let binds = plan.binds.iter().map(|bind| Ok((c_string(&bind.from)?, c_string(&bind.at)?)));
        let binds = binds.collect::<io::Result<Vec<_>>>()?;
        let (user, group) = (geteuid().as_raw(), getegid().as_raw());
        let (user_map, group_map) = (format!("{user} {user} 1"), format!("{group} {group} 1"));
        let set_up = move || {
            if unsafe { thread::unshare_unsafe(UnshareFlags::NEWNS) }.is_err() {
                unsafe { thread::unshare_unsafe(UnshareFlags::NEWUSER | UnshareFlags::NEWNS) }?;
                write_to(c"/proc/self/setgroups", "deny")?;
                write_to(c"/proc/self/uid_map", &user_map)?;
                write_to(c"/proc/self/gid_map", &group_map)?;
            }
            mount::mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
            for (at, options) in &overlays {
                mount::mount(c"overlay", at.as_c_str(), c"overlay", MountFlags::empty(), options.as_c_str())?;
            }
            for (from, at) in &binds {
                mount::mount_bind(from.as_c_str(), at.as_c_str())?;
            }
            Ok(())
        };
        let mut keeper = Command::new("/bin/sh");
        keeper.args(["-c", KEEPER, "gm-lab"]).arg(&plan.scratch).current_dir(&plan.scratch).process_group(0);
        keeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut view = Self { keeper: unsafe { keeper.pre_exec(set_up) }.spawn()?, has_user_namespace: false };
        view.has_user_namespace = fs::read_link(view.in_proc("ns/user"))? != fs::read_link("/proc/self/ns/user")?;
        Ok(view)
    }

    fn in_proc(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.keeper.id()).into()
    }

    /// The path by which gm itself gets at a place in the view. An absolute link below it leads out of the view.
    pub fn reach(&self, path: &Path) -> PathBuf {
        self.in_proc("root").join(path.strip_prefix("/").unwrap_or(path))
    }

    /// Makes `command` run in the view, in its folder `dir`.
    pub fn enter(&self, command: &mut Command, dir: &Path) -> io::Result<()> {
        let user = self.has_user_namespace.then(|| File::open(self.in_proc("ns/user"))).transpose()?;
        let (mounts, dir) = (File::open(self.in_proc("ns/mnt"))?, c_string(dir)?);
        let enter = move || {
            if let Some(user) = &user {
                thread::move_into_link_name_space(user.as_fd(), Some(LinkNameSpaceType::User))?;
            }
            thread::move_into_link_name_space(mounts.as_fd(), Some(LinkNameSpaceType::Mount))?;
            Ok(rustix::process::chdir(dir.as_c_str())?)
        };
        unsafe { command.current_dir("/").pre_exec(enter) };
        Ok(())
    }
}

impl Drop for View {
    fn drop(&mut self) {
        self.keeper.kill().ok();
        self.keeper.wait().ok();
    }
}

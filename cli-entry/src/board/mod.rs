//! `gm board`: a read-only page on loopback, or the same as one file.

use std::{convert::Infallible, net::Ipv4Addr, path::PathBuf, sync::Arc};

use gm_messages::{Error, Result, board::TakeSnapshot, digest::Digest, error::envelope};
use gm_supervisor::{Caller, Supervisor};
use hyper::{Method, Request, Response, StatusCode, body::Incoming, header, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use serde_json::json;
use tokio::net::TcpListener;

use crate::{
    export::Export,
    output::{Output, Reply},
};

#[derive(clap::Args)]
pub struct Options {
    /// Write the page to this file, and serve nothing
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// The port on 127.0.0.1; any free one by default
    #[arg(long, default_value_t = 0, hide_default_value = true, conflicts_with = "html")]
    port: u16,
}

struct Board {
    supervisor: Arc<Supervisor>,
    caller: Caller,
    port: u16,
    /// Other users of this machine can reach loopback too.
    secret: String,
}

/// As JSON with no `<`, so that no text in it can end the element that holds it.
async fn snapshot(supervisor: &Supervisor, caller: &Caller) -> Result<String> {
    let mut snapshot = json!(supervisor.ask(TakeSnapshot, caller).await.map_err(Error::redacted)?);
    gm_secrets::redact_json(&mut snapshot);
    Ok(snapshot.to_string().replace('<', "\\u003c"))
}

fn page(snapshot: &str) -> String {
    let nonce = gm_storage::random_suffix() + &gm_storage::random_suffix();
    format!(
        include_str!("page.html"),
        nonce = nonce,
        style = include_str!("page.css"),
        script = include_str!("page.js"),
        snapshot = snapshot
    )
}

/// Every version's page has had this head, up to its first nonce.
fn is_a_board(text: &str) -> bool {
    include_str!("page.html").split_once("{nonce}").is_some_and(|(head, _)| text.starts_with(head))
        && text.contains("id=\"snapshot\"")
}

impl Board {
    /// A page from elsewhere shows itself by its Origin, or by the name that it gave our address.
    fn is_from_here(&self, request: &Request<Incoming>) -> bool {
        let is_ours = |host: &[u8]| {
            ["127.0.0.1", "localhost"].iter().any(|name| host == format!("{name}:{}", self.port).as_bytes())
        };
        let value = |name| request.headers().get(name).map(header::HeaderValue::as_bytes);
        value(header::HOST).is_some_and(is_ours)
            && value(header::ORIGIN).is_none_or(|it| it.strip_prefix(b"http://").is_some_and(is_ours))
    }

    async fn content(&self, request: &Request<Incoming>) -> (StatusCode, &'static str, String) {
        let refuse = |status, reason: &str| (status, "text/plain", reason.to_owned());
        let place = request.uri().path().strip_prefix('/').and_then(|path| path.strip_prefix(&self.secret));
        match place {
            _ if !self.is_from_here(request) => {
                refuse(StatusCode::FORBIDDEN, "This page is only for this machine's browser.")
            }
            _ if request.method() != Method::GET => refuse(StatusCode::METHOD_NOT_ALLOWED, "The board only reads."),
            Some(place @ ("/" | "/state")) => match snapshot(&self.supervisor, &self.caller).await {
                Ok(snapshot) if place == "/" => (StatusCode::OK, "text/html", page(&snapshot)),
                Ok(snapshot) => (StatusCode::OK, "application/json", snapshot),
                Err(error) => refuse(StatusCode::SERVICE_UNAVAILABLE, &error.to_string()),
            },
            _ => refuse(StatusCode::NOT_FOUND, "Open the address that `gm board` printed."),
        }
    }

    async fn answer(&self, request: Request<Incoming>) -> Result<Response<String>, Infallible> {
        let (status, kind, body) = self.content(&request).await;
        let tag = format!("\"{}\"", Digest::of([&body]));
        let is_known = status.is_success() && request.headers().get(header::IF_NONE_MATCH).is_some_and(|it| *it == tag);
        let response = Response::builder()
            .status(if is_known { StatusCode::NOT_MODIFIED } else { status })
            .header(header::CONTENT_TYPE, format!("{kind}; charset=utf-8"))
            .header(header::ETAG, tag)
            .header(header::CACHE_CONTROL, "no-store")
            .header(header::X_CONTENT_TYPE_OPTIONS, "nosniff")
            .header(header::X_FRAME_OPTIONS, "DENY");
        Ok(response.body(if is_known { String::new() } else { body }).unwrap_or_default())
    }
}

pub async fn run(options: Options, supervisor: &Arc<Supervisor>, caller: Caller, output: Output) -> Result<Reply> {
    let first = snapshot(supervisor, &caller).await?;
    if let Some(file) = options.html {
        let file = Export::new(&file, "board", is_a_board)?.write(&page(&first))?;
        return Ok(Reply { text: format!("Wrote {}.", file.display()), value: json!({ "file": file }) });
    }
    let failed =
        |cause| Error { hint: "Leave `--port` out, or name a free one.".to_owned(), ..Error::io("listen", &cause) };
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, options.port)).await.map_err(failed)?;
    let (port, secret) =
        (listener.local_addr().map_err(failed)?.port(), gm_storage::random_suffix() + &gm_storage::random_suffix());
    let url = format!("http://127.0.0.1:{port}/{secret}/");
    let said = if output.json {
        envelope(&Ok(json!({ "url": url }))).to_string()
    } else {
        format!("The board is at {url} until you press Ctrl-C.")
    };
    Output { json: false }.say(&said);
    let board = Arc::new(Board { supervisor: supervisor.clone(), caller, port, secret });
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
            continue;
        };
        let board = board.clone();
        tokio::spawn(async move {
            let service = service_fn(|request| board.answer(request));
            http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service).await.ok();
        });
    }
}

//! The few calls of ChromaDB's HTTP API (v2) that sharing memories needs.

use std::{collections::HashMap, time::Duration};

use gm_config::services::ChromaSettings;
use gm_messages::{Code, Error, Millis, Result, cancel::Cancel};
use gm_web::Post;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

/// A server that is away should cost little; one that has answered may need longer for a batch.
const FIRST_TIMEOUT: Duration = Duration::from_secs(3);
const TIMEOUT: Duration = Duration::from_secs(20);
/// The most that Chroma's hosted service takes at once.
pub const BATCH: usize = 300;

const LONGEST_HOSTED_DOCUMENT: usize = 16_384;
const LONGEST_HOSTED_KEY: usize = 128;

pub struct Collection<'a> {
    url: String,
    token: Option<String>,
    cancel: &'a Cancel,
}

/// A deleted memory stays as a version that is `gone`, so that no clone sends it again.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Version {
    pub updated: Millis,
    pub gone: bool,
}

pub struct Record {
    pub key: String,
    pub version: Version,
    pub document: String,
    pub vector: Vec<f32>,
}

#[derive(Deserialize)]
struct Page {
    ids: Vec<String>,
    metadatas: Option<Vec<Option<Version>>>,
    documents: Option<Vec<Option<String>>>,
}

impl<'a> Collection<'a> {
    pub fn open(server: &str, settings: &ChromaSettings, name: &str, cancel: &'a Cancel) -> Result<Self> {
        #[derive(Deserialize)]
        struct Opened {
            id: String,
        }
        let tenant = settings.tenant.as_deref().unwrap_or("default_tenant");
        let database = settings.database.as_deref().unwrap_or("default_database");
        let url =
            format!("{}/api/v2/tenants/{tenant}/databases/{database}/collections", server.trim().trim_end_matches('/'));
        let all = Self { url, token: settings.token_env.as_deref().map(gm_web::key).transpose()?, cancel };
        let opened: Opened =
            all.post("", &json!({"name": name, "get_or_create": true, "metadata": {"hnsw:space": "cosine"}}))?;
        Ok(Self { url: format!("{}/{}", all.url, opened.id), ..all })
    }

    fn post<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T> {
        let headers = self
            .token
            .iter()
            .flat_map(|it| [("x-chroma-token", it.clone()), ("authorization", format!("Bearer {it}"))]);
        let url = format!("{}{path}", self.url);
        let post = Post {
            url: &url,
            headers: headers.collect(),
            key: self.token.as_deref(),
            body,
            timeout: if path.is_empty() { FIRST_TIMEOUT } else { TIMEOUT },
        };
        let answer = post.send(self.cancel)?;
        let reply = answer.is_success().then(|| serde_json::from_str(&answer.body).ok()).flatten();
        reply.ok_or_else(|| Error::new(Code::ServiceFailed, answer.complaint(), "").with("status", answer.status))
    }

    pub fn versions(&self) -> Result<HashMap<String, Version>> {
        let mut all = HashMap::new();
        loop {
            let page: Page =
                self.post("/get", &json!({"include": ["metadatas"], "limit": BATCH, "offset": all.len()}))?;
            let before = all.len();
            all.extend(page.ids.into_iter().zip(page.metadatas.into_iter().flatten().map(Option::unwrap_or_default)));
            if all.len() - before < BATCH {
                return Ok(all);
            }
        }
    }

    pub fn documents(&self, keys: &[&String]) -> Result<Vec<(String, Option<String>)>> {
        let page: Page = self.post("/get", &json!({"ids": keys, "include": ["documents"]}))?;
        Ok(page.ids.into_iter().zip(page.documents.into_iter().flatten()).collect())
    }

    /// Returns the keys of those that the server refuses as too long. Its own limits are not known, so each that is
    /// beyond the hosted service's goes alone, and takes no other with it.
    pub fn upsert(&self, records: Vec<Record>) -> Result<Vec<String>> {
        let is_long = |it: &Record| it.document.len() > LONGEST_HOSTED_DOCUMENT || it.key.len() > LONGEST_HOSTED_KEY;
        let (long, usual): (Vec<_>, Vec<_>) = records.into_iter().partition(is_long);
        if !usual.is_empty() {
            self.send(&usual)?;
        }
        let mut refused = Vec::new();
        for record in long {
            match self.send(std::slice::from_ref(&record)) {
                Err(error) if error.fields.contains_key("status") => refused.push(record.key),
                sent => sent?,
            }
        }
        Ok(refused)
    }

    fn send(&self, records: &[Record]) -> Result<()> {
        let column = |of: fn(&Record) -> Value| records.iter().map(of).collect::<Value>();
        let body = json!({
            "ids": column(|it| json!(it.key)),
            "documents": column(|it| json!(it.document)),
            "embeddings": column(|it| json!(it.vector)),
            "metadatas": column(|it| json!({"updated": it.version.updated, "gone": it.version.gone})),
        });
        self.post::<Value>("/upsert", &body).map(drop)
    }
}

//! One reply from one model, through Anthropic's Messages API or OpenAI's Chat Completions.

use std::{sync::mpsc, time::Duration};

use gm_config::services::{Api, Model};
use gm_messages::{Code, Error, Result, cancel::Cancel, hive::Cost};
use gm_web::{Answer, Post};
use serde_json::{Value, json};

use crate::debate::Debate;

const ATTEMPTS: u32 = 4;
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// What a chat template and the reply's schema add to a prompt.
const FRAMING_TOKENS: u64 = 200;

fn failed(message: impl Into<String>) -> Error {
    Error::new(Code::ServiceFailed, message, "")
}

fn cost(model: &Model, input: u64, output: u64) -> Cost {
    let price = |tokens: u64, price: Option<f64>| tokens as f64 * price.unwrap_or(0.0).max(0.0) / 1e6;
    Cost {
        usd: price(input, model.input_price) + price(output, model.output_price),
        tokens: input.saturating_add(output),
    }
}

fn pause(time: Duration, cancel: &Cancel) -> Result<()> {
    let (sender, cancelled) = mpsc::channel();
    cancel.on_cancel(move || _ = sender.send(()));
    cancelled.recv_timeout(time).ok();
    cancel.check()
}

struct Reply {
    text: String,
    is_cut_off: bool,
    cost: Option<Cost>,
}

fn read(model: &Model, body: &str) -> Result<Reply> {
    let json: Value = serde_json::from_str(body).map_err(|_| failed("its answer is not whole JSON"))?;
    let (text, reason, counts) = match model.api {
        Api::Anthropic => {
            let blocks = json["content"].as_array().into_iter().flatten().filter(|block| block["type"] == "text");
            (
                blocks.filter_map(|block| block["text"].as_str()).collect(),
                &json["stop_reason"],
                ["input_tokens", "output_tokens"],
            )
        }
        Api::Openai => {
            let choice = &json["choices"][0];
            let text = choice["message"]["content"].as_str().unwrap_or_default().to_owned();
            (text, &choice["finish_reason"], ["prompt_tokens", "completion_tokens"])
        }
    };
    let [input, output] = counts.map(|name| json["usage"][name].as_u64());
    // Some servers leave the reasoning out of the reply's count, and charge for it all the same.
    let rest = json["usage"]["total_tokens"].as_u64().zip(input).map(|(total, input)| total.saturating_sub(input));
    let output = output.max(rest);
    let is_refused = ["refusal", "content_filter"].iter().any(|it| reason == it);
    Ok(Reply {
        text: if is_refused { String::new() } else { text },
        is_cut_off: ["max_tokens", "length", "model_context_window_exceeded"].iter().any(|it| reason == it),
        cost: input.zip(output).map(|(input, output)| cost(model, input, output)),
    })
}

impl Debate<'_> {
    fn post(&self, model: &Model, body: &Value) -> Result<Answer> {
        let (usual_url, usual_key, path) = match model.api {
            Api::Anthropic => ("https://api.anthropic.com", "ANTHROPIC_API_KEY", "messages"),
            Api::Openai => ("https://api.openai.com", "OPENAI_API_KEY", "chat/completions"),
        };
        // A maker's key goes to no other address unless the user says so.
        let variable = model.key_env.as_deref().or(model.url.is_none().then_some(usual_key));
        let key = variable.map(gm_web::key).transpose().map_err(|error| error.with("unsent", true))?;
        let headers = match model.api {
            Api::Anthropic => key
                .iter()
                .map(|key| ("x-api-key", key.clone()))
                .chain([("anthropic-version", "2023-06-01".to_owned())])
                .collect(),
            Api::Openai => key.iter().map(|key| ("authorization", format!("Bearer {key}"))).collect(),
        };
        let base = model.url.as_deref().unwrap_or(usual_url).trim().trim_end_matches(path).trim_end_matches('/');
        let lacks_version =
            if model.api == Api::Anthropic { !base.ends_with("/v1") } else { base.matches('/').count() == 2 };
        let url = format!("{base}{}/{path}", if lacks_version { "/v1" } else { "" });
        let timeout = Duration::from_millis(self.settings.timeout_ms);
        Post { url: &url, headers, key: key.as_deref(), body, timeout }.send(&self.call.cancel)
    }

    /// `shape` is the JSON schema of the reply, which a small model follows only if its server enforces it.
    pub fn ask(&self, model: &Model, prompt: &str, shape: Value) -> Result<String> {
        let mut shape = (model.api == Api::Openai).then_some(shape);
        let (mut longest, mut limit_field, mut last) = (self.settings.answer_tokens, "max_tokens", failed(""));
        for attempt in 0..ATTEMPTS {
            // No token is shorter than a byte.
            let most = cost(model, prompt.len() as u64 + FRAMING_TOKENS, longest);
            self.purse.set_aside(most)?;
            let mut body =
                json!({"model": model.model, limit_field: longest, "messages": [{"role": "user", "content": prompt}]});
            if let Some(schema) = &shape {
                body["response_format"] =
                    json!({"type": "json_schema", "json_schema": {"name": "reply", "strict": true, "schema": schema}});
            }
            // Where it is not known what was charged, all that was set aside counts as spent.
            let answer = self.post(model, &body).or_else(|error| {
                error
                    .fields
                    .contains_key("unsent")
                    .then(|| self.purse.settle(most, Cost::default()))
                    .transpose()
                    .and(Err(error))
            })?;
            if answer.is_success() {
                let reply = read(model, &answer.body)?;
                self.purse.settle(most, reply.cost.unwrap_or(most))?;
                last = failed(format!("its reply was cut off at {longest} tokens"));
                match reply {
                    Reply { is_cut_off: true, .. } if longest > self.settings.answer_tokens => break,
                    Reply { is_cut_off: true, .. } => longest = longest.saturating_mul(2),
                    Reply { text, .. } if text.trim().is_empty() => return Err(failed("it gave no text, or declined")),
                    Reply { text, .. } => return Ok(text),
                }
                continue;
            }
            self.purse.settle(most, Cost::default())?;
            last = failed(answer.complaint());
            let wait = answer.retry_after.unwrap_or(Duration::from_millis(500 << attempt));
            match answer.status {
                // OpenAI's newer models take only that name, and many local servers only the old one.
                400 if limit_field == "max_tokens" && answer.body.contains("max_completion_tokens") => {
                    limit_field = "max_completion_tokens";
                }
                400 | 422
                    if shape.is_some()
                        && ["response_format", "json_schema"].iter().any(|it| answer.body.contains(it)) =>
                {
                    shape = None
                }
                429 if answer.body.contains("insufficient_quota") => break,
                408 | 429 | 500.. if wait <= LONGEST_PAUSE && attempt + 1 < ATTEMPTS => pause(wait, &self.call.cancel)?,
                _ => break,
            }
        }
        Err(last)
    }
}

//! The rounds: each model answers alone, then judges the others' answers, and one merges them.

use gm_actor::Call;
use gm_config::services::{HiveSettings, Model};
use gm_messages::{
    Code, Error, Result,
    hive::{Conclusion, Position},
    text,
};
use serde_json::{Value, json};

use crate::purse::Purse;

const PROPOSE: &str = r#"Answer the question above on your own. Reply with one JSON object:
{"answer": "what to do and why, in under 200 words", "assumptions": ["..."], "would_change_my_mind": "...", "confidence": 0.0 to 1.0}"#;
const CRITIQUE: &str = r#"Judge each of the others' answers, then give your own again, changed only if they convinced you. Reply with one JSON object:
{"verdicts": [{"on": "its letter", "verdict": "confirm, refine, contest or insufficient", "why": "one sentence"}], "answer": "...", "confidence": 0.0 to 1.0}"#;
const MERGE: &str = r#"Merge these answers. Keep every real disagreement, and add nothing of your own. Reply with one JSON object:
{"agreement": ["a point that all hold"], "dissent": ["a point in dispute, and the letters on each side"], "recommendation": "what to do, in under 120 words"}"#;
const LONGEST_ANSWER: usize = 2500;

pub struct Debate<'a> {
    pub settings: &'a HiveSettings,
    pub purse: &'a Purse,
    pub call: &'a Call,
    pub material: String,
}

/// Models know one another only by letter, so that none defers to a name.
struct Voice<'a> {
    letter: char,
    model: &'a Model,
    position: Position,
    grounds: String,
    /// On whom, the verdict, and why.
    verdicts: Vec<(char, String, String)>,
}

fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    let names = Value::from_iter(fields.iter().map(|(name, _)| *name));
    json!({"type": "object", "properties": Value::from_iter(fields), "required": names, "additionalProperties": false})
}

fn plain(kind: &str) -> Value {
    json!({ "type": kind })
}

fn list(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

/// The first JSON object that has `field`, whatever stands round it.
fn object_with(reply: &str, field: &str) -> Option<Value> {
    let from = |(at, _)| serde_json::Deserializer::from_str(&reply[at..]).into_iter::<Value>().next()?.ok();
    reply.match_indices('{').take(50).filter_map(from).find(|object| !object[field].is_null())
}

fn words(value: &Value, most: usize) -> String {
    let text =
        value.as_str().map_or_else(|| if value.is_null() { String::new() } else { value.to_string() }, str::to_owned);
    text::clip(text.trim(), most)
}

fn points(value: &Value) -> Vec<String> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().map(|item| words(item, 400)).filter(|point| !point.is_empty()).take(10).collect()
}

impl Voice<'_> {
    fn hold(&mut self, object: &Value) {
        self.position.answer = Some(words(&object["answer"], LONGEST_ANSWER))
            .filter(|it| !it.is_empty())
            .unwrap_or(self.position.answer.clone());
        self.position.confidence = object["confidence"].as_f64().filter(|it| (0.0..=1.0).contains(it));
    }

    fn shown(&self) -> String {
        format!("<answer letter=\"{}\">\n{}\n{}</answer>\n", self.letter, self.position.answer, self.grounds)
    }

    fn judged(&self, other: char, verdict: &str) -> bool {
        self.verdicts.iter().any(|(on, given, _)| *on == other && given == verdict)
    }
}

impl Debate<'_> {
    fn propose<'m>(&self, letter: char, model: &'m Model) -> Result<Voice<'m>> {
        let shape = object([
            ("answer", plain("string")),
            ("assumptions", list(plain("string"))),
            ("would_change_my_mind", plain("string")),
            ("confidence", plain("number")),
        ]);
        let reply = self.ask(model, &format!("{}\n\n{PROPOSE}", self.material), shape)?;
        let object = object_with(&reply, "answer").unwrap_or_default();
        let grounds = [("It assumes", "assumptions"), ("It would change its mind on", "would_change_my_mind")];
        let grounds = grounds
            .iter()
            .flat_map(|(title, field)| points(&object[field]).into_iter().map(move |it| format!("{title}: {it}\n")));
        let position = Position {
            model: model.name().to_owned(),
            answer: text::clip(reply.trim(), LONGEST_ANSWER),
            confidence: None,
        };
        let mut voice = Voice { letter, model, position, grounds: grounds.collect(), verdicts: Vec::new() };
        voice.hold(&object);
        Ok(voice)
    }

    fn critique(&self, voice: &Voice, all: &[Voice]) -> Result<Value> {
        let answers: String = all.iter().map(Voice::shown).collect();
        let others: Vec<_> = all.iter().map(|other| other.letter).filter(|letter| *letter != voice.letter).collect();
        let one_of = |choices: Value| json!({"type": "string", "enum": choices});
        let verdict = object([
            ("on", one_of(json!(others))),
            ("verdict", one_of(json!(["confirm", "refine", "contest", "insufficient"]))),
            ("why", plain("string")),
        ]);
        let shape = object([("verdicts", list(verdict)), ("answer", plain("string")), ("confidence", plain("number"))]);
        let reply = self.ask(
            voice.model,
            &format!("{}\n\n{answers}\nYours is {}. {CRITIQUE}", self.material, voice.letter),
            shape,
        )?;
        object_with(&reply, "verdicts")
            .ok_or_else(|| Error::new(Code::ServiceFailed, "its reply holds no verdicts", ""))
    }

    fn merge(&self, voices: &[Voice], conclusion: &mut Conclusion) -> Result<()> {
        let answers: String = voices.iter().map(Voice::shown).collect();
        let prompt = format!("{}\n\n{answers}\n{MERGE}", text::clip(&self.material, 4000));
        (self.call.progress)("hive: merging");
        for voice in voices.iter().filter(|_| voices.len() > 1).take(2) {
            let shape = object([
                ("agreement", list(plain("string"))),
                ("dissent", list(plain("string"))),
                ("recommendation", plain("string")),
            ]);
            let merged = self.ask(voice.model, &prompt, shape).map(|reply| object_with(&reply, "recommendation"));
            self.call.cancel.check()?;
            match merged {
                Ok(Some(merged)) if !words(&merged["recommendation"], 1).is_empty() => {
                    (conclusion.agreement, conclusion.dissent) =
                        (points(&merged["agreement"]), points(&merged["dissent"]));
                    conclusion.recommendation = words(&merged["recommendation"], LONGEST_ANSWER);
                    let letters = voices.iter().map(|it| format!("{} is {}", it.letter, it.model.name()));
                    conclusion
                        .notices
                        .extend((!conclusion.dissent.is_empty()).then(|| format!("{}.", text::some_of(letters, 26))));
                    return Ok(());
                }
                other => {
                    let cause =
                        other.err().map_or("its reply holds no recommendation".to_owned(), |error| error.message);
                    conclusion.failures.push(format!("{}, merging: {cause}", voice.model.name()));
                }
            }
        }
        let backing = |voice: &&Voice| voices.iter().filter(|other| other.judged(voice.letter, "confirm")).count();
        if let Some(best) = voices.iter().rev().max_by_key(backing) {
            conclusion.recommendation.clone_from(&best.position.answer);
            conclusion
                .notices
                .push(format!("Nothing was merged: the recommendation is the answer of {} alone.", best.model.name()));
        }
        Ok(())
    }

    pub fn hold(&self, panel: &[&Model], rounds: usize) -> Result<Conclusion> {
        let (mut conclusion, mut voices) = (Conclusion::default(), Vec::new());
        (self.call.progress)(&format!("hive: asking {}", text::count(panel.len(), "model")));
        let seats: Vec<_> = ('A'..='Z').zip(panel).collect();
        let proposals = gm_actor::in_parallel(&seats, seats.len(), |(letter, model)| self.propose(*letter, model));
        self.call.cancel.check()?;
        let is_all_capped = proposals.iter().all(|it| it.as_ref().is_err_and(|error| error.code == Code::CapReached));
        for (proposal, (_, model)) in proposals.into_iter().zip(&seats) {
            match proposal {
                Ok(voice) => voices.push(voice),
                Err(error) => conclusion.failures.push(format!("{}, answering: {}", model.name(), error.message)),
            }
        }
        if voices.is_empty() {
            let code = if is_all_capped { Code::CapReached } else { Code::ServiceFailed };
            let message = format!("no model answered. {}", conclusion.failures.join("; "));
            return Err(Error::new(code, message, "Tell the user; models and caps are in their own gm.config.json.")
                .with("spent", self.purse.spent()));
        }
        let all_agree = |voices: &[Voice]| {
            voices
                .iter()
                .all(|one| voices.iter().all(|other| one.letter == other.letter || one.judged(other.letter, "confirm")))
        };
        while conclusion.rounds < rounds && !all_agree(&voices) {
            (self.call.progress)(&format!("hive: critique, round {}", conclusion.rounds + 1));
            let critiques = gm_actor::in_parallel(&voices, voices.len(), |voice| self.critique(voice, &voices));
            self.call.cancel.check()?;
            let is_held = critiques.iter().any(Result::is_ok);
            for (voice, critique) in voices.iter_mut().zip(critiques) {
                let verdict = |it: &Value| {
                    let on = it["on"]
                        .as_str()?
                        .split(|it: char| !it.is_alphabetic())
                        .rfind(|word| word.len() == 1)?
                        .chars()
                        .next()?
                        .to_ascii_uppercase();
                    Some((on, it["verdict"].as_str()?.trim().to_lowercase(), words(&it["why"], 300)))
                };
                match critique {
                    Ok(object) => {
                        voice.verdicts =
                            object["verdicts"].as_array().into_iter().flatten().filter_map(verdict).collect();
                        voice.hold(&object);
                    }
                    Err(error) => {
                        conclusion.failures.push(format!("{}, in critique: {}", voice.model.name(), error.message))
                    }
                }
            }
            if !is_held {
                break;
            }
            conclusion.rounds += 1;
        }
        self.merge(&voices, &mut conclusion)?;
        // The merging model is one of the parties, so it cannot be left to report what it lost.
        for (voice, (on, _, why)) in voices
            .iter()
            .flat_map(|voice| voice.verdicts.iter().filter(|it| it.1 == "contest").map(move |it| (voice, it)))
        {
            let other = voices.iter().find(|other| other.letter == *on && *on != voice.letter);
            conclusion
                .dissent
                .extend(other.map(|other| format!("{} contests {}: {why}", voice.model.name(), other.model.name())));
        }
        Ok(Conclusion {
            answers: voices.into_iter().map(|voice| voice.position).collect(),
            spent: self.purse.spent(),
            ..conclusion
        })
    }
}

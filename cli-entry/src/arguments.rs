//! The command line. A verb's flags and help come from its declaration in the registry.

use std::{ffi::OsString, io::Read, path::PathBuf};

use clap::{
    Arg, ArgAction, ArgMatches, FromArgMatches, Subcommand,
    error::{ContextKind, ErrorKind},
};
use gm_messages::{
    Code, Error, Result,
    registry::{self, Common, Field, VERBS, Verb},
    text,
};
use gm_storage::disk;
use gm_supervisor::LARGEST_BODY;
use serde_json::{Map, Value};

use crate::commands::Command;

pub enum Request {
    Verb(&'static Verb, Value),
    Command(Command),
}

pub enum Refusal {
    /// The line cannot be parsed, or asks for help.
    Usage(clap::Error),
    Reply(Error),
}

pub struct Invocation {
    pub request: Result<Request, Refusal>,
    pub cwd: Option<PathBuf>,
    pub json: bool,
}

const BODY: &str = "BODY";

fn bare() -> clap::Command {
    let json = Arg::new("json")
        .long("json")
        .global(true)
        .action(ArgAction::SetTrue)
        .help("Print the reply as one JSON object");
    let cwd = Arg::new("cwd").long("cwd").global(true).value_name("DIR").value_parser(clap::value_parser!(PathBuf));
    clap::Command::new("gm")
        .version(env!("CARGO_PKG_VERSION"))
        .subcommand_required(true)
        .arg_required_else_help(true)
        .args([json.display_order(1000), cwd.help("A directory inside the project").display_order(1000)])
}

/// Every command and verb.
pub fn whole() -> clap::Command {
    let commands = Command::augment_subcommands(bare()).about(env!("CARGO_PKG_DESCRIPTION"));
    commands.subcommands(VERBS.iter().map(|verb| subcommand(verb, &fields(verb))))
}

fn fields(verb: &Verb) -> Vec<Field> {
    verb.fields().into_iter().chain(Field::all_of(&Common::schema())).filter(|field| field.name != "cwd").collect()
}

fn subcommand(verb: &Verb, fields: &[Field]) -> clap::Command {
    let flag = |field: &Field| {
        let flag = Arg::new(&field.name).long(field.name.replace('_', "-")).help(&field.doc);
        let flag = if field.name.contains('_') { flag.alias(&field.name) } else { flag };
        match () {
            () if field.accepts("boolean") => {
                flag.num_args(0..=1).default_missing_value("true").value_name("true|false")
            }
            () if field.accepts("array") => flag.action(ArgAction::Append).allow_hyphen_values(true),
            () => flag.allow_hyphen_values(true),
        }
    };
    let body = Arg::new(BODY).help("The fields as JSON, @FILE, or - for stdin; plain text fills the first field");
    clap::Command::new(verb.name).about(verb.doc).arg(body).args(fields.iter().map(flag))
}

pub fn parse(mut words: Vec<OsString>) -> Invocation {
    let json = words.iter().any(|word| word == "--json");
    let is_name = |at: &usize| !words[*at].as_encoded_bytes().starts_with(b"-") && words[at - 1] != "--cwd";
    let named = (1..words.len()).find(is_name).map(|at| (at, words[at].to_string_lossy().into_owned()));
    let mut cwd = None;
    let mut matches = |command: clap::Command, words: Vec<OsString>| {
        command.try_get_matches_from(words).inspect(|matches| cwd = matches.get_one::<PathBuf>("cwd").cloned())
    };
    let request = match named.filter(|(_, name)| name != "help" && !Command::has_subcommand(name)) {
        // Only the verb that was named is built, since building a schema takes time.
        Some((at, name)) => find(&name).map_err(Refusal::Reply).and_then(|verb| {
            words[at] = verb.name.into();
            let fields = fields(verb);
            let matches =
                matches(bare().subcommand(subcommand(verb, &fields)), words).map_err(|error| refusal(verb, error))?;
            let given = matches.subcommand_matches(verb.name).unwrap_or(&matches);
            Ok(Request::Verb(verb, body(verb, &fields, given).map_err(Refusal::Reply)?))
        }),
        None => {
            let command =
                matches(Command::augment_subcommands(bare()), words.clone()).or_else(|_| matches(whole(), words));
            command
                .and_then(|matches| Command::from_arg_matches(&matches))
                .map(Request::Command)
                .map_err(Refusal::Usage)
        }
    };
    Invocation { request, cwd, json }
}

fn find(name: &str) -> Result<&'static Verb> {
    registry::find(name).map_err(|error| {
        let all = whole();
        let near = text::nearest(&name.replace('_', "-"), all.get_subcommands().map(clap::Command::get_name));
        Error { hint: format!("{}`gm --help` lists the commands.", text::suggest(&near)), ..error }
            .with("nearest", near)
    })
}

fn refusal(verb: &Verb, error: clap::Error) -> Refusal {
    let word = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
    match word.strip_prefix("--").filter(|_| error.kind() == ErrorKind::UnknownArgument) {
        Some(flag) => Refusal::Reply(verb.unknown_field(&flag.replace('-', "_"))),
        None => Refusal::Usage(error),
    }
}

fn body(verb: &Verb, fields: &[Field], given: &ArgMatches) -> Result<Value> {
    let mut body = match given.get_one::<String>(BODY) {
        Some(argument) => parse_body(verb, &read_body(argument)?)?,
        None => Map::new(),
    };
    for field in fields {
        let Some(values) = given.get_many::<String>(&field.name) else { continue };
        body.insert(field.name.clone(), flag_value(field, &values.map(String::as_str).collect::<Vec<_>>()));
    }
    Ok(Value::Object(body))
}

fn read_body(argument: &str) -> Result<String> {
    let mut bytes = Vec::new();
    let limit = LARGEST_BODY as u64 + 1;
    match (argument, argument.strip_prefix('@')) {
        ("-", _) => std::io::stdin().take(limit).read_to_end(&mut bytes),
        (_, Some(path)) => std::fs::File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes)),
        _ => return Ok(argument.to_owned()),
    }
    .map_err(|cause| Error {
        hint: "Name a readable file after the @.".into(),
        ..Error::io(format_args!("read {argument}"), &cause)
    })?;
    if bytes.len() > LARGEST_BODY {
        return Err(Error::new(Code::TooLarge, format!("the body is larger than {LARGEST_BODY} bytes"), "Send less."));
    }
    disk::text(&bytes, "the body")
}

pub fn parse_body(verb: &Verb, source: &str) -> Result<Map<String, Value>> {
    // A shell script may start with a brace or a bracket too, but is followed by a space and no quote.
    let start = source.trim_start();
    let is_script = verb.text_field().as_deref() == Some("code")
        && !start.trim_start_matches(['{', ' ', '\n', '\r', '\t']).starts_with(['"', '}']);
    let body = match start.chars().next() {
        None => Value::Null,
        Some('{' | '[') if !is_script => serde_json::from_str(source).map_err(|cause| {
            let hint = format!(
                "Correct the JSON, or use flags, such as --{}: `gm {} --help`.",
                verb.text_field().unwrap_or("help".into()),
                verb.name
            );
            Error::invalid(format!("the body is not valid JSON: {cause}"), hint)
        })?,
        Some(_) => Value::String(source.to_owned()),
    };
    gm_supervisor::fields_of(verb, body)
}

/// A value that does not fit its field stays text, for the verb to refuse by name.
fn flag_value(field: &Field, values: &[&str]) -> Value {
    let parsed = serde_json::from_str::<Value>(values[0]).ok().filter(|_| values.len() == 1);
    match parsed {
        Some(value @ Value::Bool(_)) if field.accepts("boolean") => value,
        Some(value @ Value::Number(_)) if field.accepts("integer") || field.accepts("number") => value,
        Some(value @ Value::Array(_)) if field.accepts("array") && !field.accepts("string") => value,
        _ if field.accepts("array") && !field.accepts("string") => {
            values.iter().flat_map(|value| value.split(',')).filter(|item| !item.is_empty()).collect()
        }
        _ if values.len() > 1 => values.iter().copied().collect(),
        _ => values[0].into(),
    }
}

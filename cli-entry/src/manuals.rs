//! Shell completions and the man page, which come from the same declarations as the arguments.

use std::io::Write;

use gm_messages::{Error, Result};
use serde_json::json;

use crate::{arguments, output::Reply};

fn reply(bytes: &[u8]) -> Reply {
    let text = gm_storage::disk::lossy(bytes);
    Reply { value: json!({ "output": text }), text }
}

pub fn completions(shell: clap_complete::Shell) -> Reply {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut arguments::whole(), "gm", &mut script);
    reply(&script)
}

/// One page, with a part for each command and verb.
pub fn man() -> Result<Reply> {
    let render = || {
        let (whole, mut page) = (arguments::whole(), Vec::new());
        let top = clap_mangen::Man::new(whole.clone());
        top.render_title(&mut page)?;
        top.render_name_section(&mut page)?;
        top.render_synopsis_section(&mut page)?;
        top.render_options_section(&mut page)?;
        writeln!(page, ".SH COMMANDS")?;
        for command in whole.get_subcommands() {
            let (man, mut part) = (clap_mangen::Man::new(command.clone().disable_help_flag(true)), Vec::new());
            man.render_description_section(&mut part)?;
            man.render_options_section(&mut part)?;
            writeln!(page, ".SS \"gm {}\"", command.get_name())?;
            let is_content = |line: &&str| !line.starts_with(".SH") && !line.contains(".ds Aq");
            gm_storage::disk::lossy(&part).lines().filter(is_content).try_for_each(|line| writeln!(page, "{line}"))?;
        }
        Ok(page)
    };
    render().map(|page| reply(&page)).map_err(|cause| Error::io("write the man page", &cause))
}

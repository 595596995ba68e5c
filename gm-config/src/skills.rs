//! The skills that the MCP server offers as prompts and resources.

use crate::builtin;

pub struct Skill {
    pub name: &'static str,
    pub description: &'static str,
    /// All of `SKILL.md`.
    pub source: &'static str,
    /// `SKILL.md` without its front matter.
    pub body: &'static str,
}

pub fn all() -> impl Iterator<Item = Skill> {
    builtin::SKILLS.dirs().filter_map(|dir| {
        let name = dir.path().to_str()?;
        let source = builtin::text(&builtin::SKILLS, &format!("{name}/SKILL.md"))?;
        let (front, body) = source.strip_prefix("---\n")?.split_once("\n---\n")?;
        let description = front.lines().find_map(|line| line.strip_prefix("description: "))?;
        Some(Skill { name, description, source, body: body.trim() })
    })
}

pub fn find(name: &str) -> Option<Skill> {
    all().find(|skill| skill.name == name)
}

//! SHA-256 over a sequence of fields.

use sha2::{Digest as _, Sha256};

#[derive(Default)]
pub struct Digest(Sha256);

impl Digest {
    pub fn of<T: AsRef<[u8]>>(fields: impl IntoIterator<Item = T>) -> String {
        let mut digest = Self::default();
        fields.into_iter().for_each(|field| digest.add(field));
        digest.finish()
    }

    /// The length goes in too, so that `ab, c` and `a, bc` differ.
    pub fn add(&mut self, field: impl AsRef<[u8]>) {
        self.0.update((field.as_ref().len() as u32).to_le_bytes());
        self.0.update(field);
    }

    /// `None` is a file that was deleted.
    pub fn add_file(&mut self, path: &str, content: Option<&crate::tree::Content>) {
        self.add(path);
        self.0.update([content.map_or(u8::MAX, |content| content.kind as u8)]);
        self.0.update(content.map_or(&[][..], |content| content.id.0.as_bytes()));
    }

    pub fn finish(self) -> String {
        hex::encode(self.0.finalize())
    }
}

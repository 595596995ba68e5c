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

    pub fn finish(self) -> String {
        hex::encode(self.0.finalize())
    }
}

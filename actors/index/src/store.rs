//! The index on disk: its fields, and how their prepared text is read.

use std::path::Path;

use gm_messages::{Code, Error};
use tantivy::{
    Index, IndexBuilder, IndexSettings, TantivyError,
    schema::{FAST, Field, INDEXED, IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions},
    tokenizer::{Token, TokenStream, Tokenizer, TokenizerManager},
};

use crate::trigrams;

/// An index is read only by the version that wrote it, and is built again by any other.
pub const FOLDER: &str = concat!("search-", env!("CARGO_PKG_VERSION"), "-3");

pub const KEY: Field = Field::from_field_id(0);
pub const MEASURES: Field = Field::from_field_id(1);
pub const FACTS: Field = Field::from_field_id(2);
pub const TRIGRAMS: Field = Field::from_field_id(3);
pub const TAGS: Field = Field::from_field_id(4);
/// Every word, and the words of what is defined. A word's position says which chunk it is in.
pub const WORDS: Field = Field::from_field_id(5);
pub const NAMES: Field = Field::from_field_id(6);

/// A group's document has only trigrams, and here the keys of its files.
pub const MEMBERS: Field = Field::from_field_id(7);

/// In prepared text, this and a number set the position of the terms that follow.
pub const AT: char = '\t';

pub fn builder() -> IndexBuilder {
    let mut schema = Schema::builder();
    schema.add_u64_field("key", INDEXED | FAST);
    schema.add_u64_field("measures", FAST);
    schema.add_bytes_field("facts", STORED);
    for (name, tokenizer, has_positions) in
        [("trigrams", "trigrams", true), ("tags", "terms", false), ("words", "terms", true), ("names", "terms", true)]
    {
        let kept = if has_positions { IndexRecordOption::WithFreqsAndPositions } else { IndexRecordOption::Basic };
        let indexing =
            TextFieldIndexing::default().set_tokenizer(tokenizer).set_index_option(kept).set_fieldnorms(has_positions);
        schema.add_text_field(name, TextOptions::default().set_indexing_options(indexing));
    }
    schema.add_u64_field("members", FAST);
    // Small blocks, since files are read one here and one there.
    let settings =
        IndexSettings { docstore_blocksize: 4096, docstore_compress_dedicated_thread: false, ..Default::default() };
    Index::builder().schema(schema.build()).settings(settings).tokenizers(tokenizers())
}

fn tokenizers() -> TokenizerManager {
    let tokenizers = TokenizerManager::default();
    tokenizers.register("trigrams", Prepared { has_trigrams: true });
    tokenizers.register("terms", Prepared { has_trigrams: false });
    tokenizers
}

pub fn open(folder: &Path) -> Result<Index, TantivyError> {
    let mut index = Index::open_in_dir(folder)?;
    index.set_tokenizers(tokenizers());
    Ok(index)
}

pub fn failed(cause: impl std::fmt::Display) -> Error {
    let hint = "Free some space if the disk is full; else `codeinsight_index {rebuild: true}` makes it again.";
    Error::new(Code::IndexFailed, format!("the search index cannot be used: {cause}"), hint)
}

/// Files are analysed on rayon's threads, so all that is left for the index's own is to cut the result up.
#[derive(Clone)]
struct Prepared {
    has_trigrams: bool,
}

struct Pieces<'a> {
    rest: &'a str,
    has_trigrams: bool,
    token: Token,
}

impl Tokenizer for Prepared {
    type TokenStream<'a> = Pieces<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> Pieces<'a> {
        Pieces { rest: text, has_trigrams: self.has_trigrams, token: Token { position: 0, ..Token::default() } }
    }
}

impl TokenStream for Pieces<'_> {
    fn advance(&mut self) -> bool {
        if self.has_trigrams {
            let Some((trigram, members)) = trigrams::take(&mut self.rest) else { return false };
            self.token.position = members;
            trigram.clone_into(&mut self.token.text);
            return true;
        }
        while let Some(end) = self.rest.bytes().position(|byte| byte == b' ') {
            let piece;
            (piece, self.rest) = (&self.rest[..end], &self.rest[end + 1..]);
            match piece.strip_prefix(AT) {
                Some(position) => self.token.position = position.parse().unwrap_or_default(),
                None => {
                    piece.clone_into(&mut self.token.text);
                    return true;
                }
            }
        }
        false
    }

    fn token(&self) -> &Token {
        &self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        &mut self.token
    }
}

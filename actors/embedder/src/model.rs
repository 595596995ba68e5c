//! all-MiniLM-L6-v2 on ONNX Runtime.

use std::sync::OnceLock;

use gm_messages::{Code, Error, Result};
use ort::{environment::Environment, session::Session, value::Tensor};
use tokenizers::{EncodeOptions, Override, Tokenizer, TruncationParams};

use crate::fetch::Files;

pub const DIMENSIONS: usize = 384;
/// The cost grows faster than the length, and a chunk says what it is about at its start.
const MOST_TOKENS: usize = 128;

/// A unit vector, as bytes and the factor that restores them.
pub struct Vector {
    pub values: [i8; DIMENSIONS],
    pub scale: f32,
}

/// There can be one in a process, so it outlives a restart of the actor.
static RUNTIME: OnceLock<Result<(Environment, Tokenizer)>> = OnceLock::new();

pub struct Model {
    session: Session,
    tokenizer: &'static Tokenizer,
}

fn failed(cause: impl std::fmt::Display) -> Error {
    let hint =
        "Check ORT_DYLIB_PATH if it is set; else delete the `models` folder of GM_HOME and run `gm models fetch`.";
    Error::new(Code::ModelUnavailable, format!("the embedding model cannot run: {cause}"), hint)
}

impl Model {
    pub fn load(files: &Files) -> Result<Self> {
        let start = || {
            let environment =
                ort::init_from(&files.runtime).map_err(failed)?.with_telemetry(false).build().map_err(failed)?;
            Ok((environment, tokenizers::from_file(&files.tokenizer).map_err(failed)?))
        };
        let (environment, tokenizer) = RUNTIME.get_or_init(start).as_ref().map_err(Clone::clone)?;
        // One passage at a time on one thread is what costs the least CPU.
        let mut builder = Session::builder(environment).map_err(failed)?.with_intra_threads(1).map_err(failed)?;
        Ok(Self { session: builder.commit_from_file(&files.model).map_err(failed)?, tokenizer })
    }

    pub fn embed(&mut self, text: &str) -> Result<Vector> {
        let mut options = EncodeOptions::default();
        options.padding = Override::Off;
        let mut truncation = TruncationParams::default();
        truncation.max_length = MOST_TOKENS;
        options.truncation = Override::With(truncation);
        let encodings = self.tokenizer.encode(text, &options).wait().map_err(failed)?;
        let ids: Vec<_> = encodings.iter().flat_map(|encoding| encoding.ids()).map(|id| i64::from(*id)).collect();
        let (length, tensor) =
            (ids.len(), |values: Vec<i64>| Tensor::from_array(([1, values.len()], values)).map_err(failed));
        let inputs = ort::inputs![
            "input_ids" => tensor(ids)?,
            "attention_mask" => tensor(vec![1; length])?,
            "token_type_ids" => tensor(vec![0; length])?,
        ];
        let outputs = self.session.run(inputs).map_err(failed)?;
        let mut sum = [0.0; DIMENSIONS];
        for token in outputs[0].try_extract_tensor::<f32>().map_err(failed)?.1.chunks_exact(DIMENSIONS) {
            sum.iter_mut().zip(token).for_each(|(sum, value)| *sum += value);
        }
        Ok(Vector::of(&sum))
    }
}

impl Vector {
    pub fn of(direction: &[f32; DIMENSIONS]) -> Self {
        let largest = direction.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        let values = direction.map(|value| (value / largest * 127.0).round() as i8);
        let length = values.iter().map(|value| f32::from(*value).powi(2)).sum::<f32>().sqrt();
        Self { values, scale: 1.0 / length.max(1.0) }
    }
}

//! Keeping a receipt with its output, and reading them back.

use gm_actor::{Call, Handle};
use gm_messages::{
    Code, Error, Result,
    check::{RECEIPT_PREFIX, ReadReceipt, Receipt, ReceiptPage},
    journal::Event,
    text,
};
use gm_storage::{
    Project,
    disk::{self, Durability},
    records,
    store::Writer,
};

use crate::ChecksActor;

const PAGE: usize = 8000;

pub fn new_id() -> String {
    format!("{RECEIPT_PREFIX}{}", gm_storage::random_suffix())
}

/// Stores the receipt, and whatever `also` adds, in one transaction.
pub fn keep(
    project: &Project,
    call: &Call,
    mut receipt: Receipt,
    output: &str,
    also: impl FnOnce(&mut Writer, &Receipt) -> Result<()>,
) -> Result<Receipt> {
    disk::write(&project.receipt_log(&receipt.id), output.as_bytes(), Durability::Rebuildable)?;
    project.store.write(|writer| {
        receipt.seq = writer.log(&call.session, Event::Receipt { id: receipt.id.clone() })?;
        writer.put(&records::receipt(&receipt.id), &receipt)?;
        also(writer, &receipt)
    })?;
    Ok(receipt)
}

impl Handle<ReadReceipt> for ChecksActor {
    fn handle(&self, ReadReceipt { id, offset }: ReadReceipt, _: &Call) -> Result<ReceiptPage> {
        let receipt = self.project.store.get(&records::receipt(id.trim()))?.ok_or_else(|| {
            Error::new(
                Code::NotFound,
                format!("there is no receipt `{}`", text::clip(&id, 60)),
                "`check` and the exec verbs return receipt ids.",
            )
        })?;
        let output = disk::lossy(&disk::read(&self.project.receipt_log(&receipt.id), u64::MAX)?.unwrap_or_default());
        let (start, end) =
            (output.floor_char_boundary(offset), output.floor_char_boundary(offset.saturating_add(PAGE)));
        let next_offset = (end < output.len()).then_some(end);
        Ok(ReceiptPage { receipt, output: output[start..end].to_owned(), total_bytes: output.len(), next_offset })
    }
}

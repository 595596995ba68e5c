//! Keeping a receipt with its output, and reading them back.

use gm_actor::{Call, Handle};
use gm_messages::{
    Code, Error, Result,
    check::{CheckStatus, RECEIPT_PREFIX, ReadReceipt, Receipt, ReceiptPage, TestNames},
    journal::Event,
    text,
};
use gm_storage::{
    Project, aging,
    disk::{self, Durability},
    records,
    store::Writer,
};

use crate::{ChecksActor, binding::IN_LAB};

const PAGE: usize = 8000;
const SMALL_LOG: usize = 256 << 10;
const MOST_LOGS: usize = 2000;
const MOST_LOG_BYTES: u64 = 256 << 20;

pub fn new_id() -> String {
    format!("{RECEIPT_PREFIX}{}", gm_storage::random_suffix())
}

/// A check's receipt has a `fingerprint`, by which it is found again.
pub fn keep(
    project: &Project,
    call: &Call,
    mut receipt: Receipt,
    output: &str,
    fingerprint: Option<&str>,
    names: Option<&TestNames>,
) -> Result<Receipt> {
    let log = project.receipt_log(&receipt.id);
    let hidden = |texts: &[String]| -> Vec<_> { texts.iter().map(|text| gm_secrets::redact(text)).collect() };
    let names = names.map(|names| {
        let mut names = names.clone();
        names.lists().into_iter().for_each(|list| *list = hidden(list));
        names
    });
    let (names, named_run) = (names.as_ref(), records::last_named_run(&receipt.dir, &receipt.command));
    receipt.flaky = hidden(&receipt.flaky);
    for text in [&mut receipt.command, &mut receipt.excerpt].into_iter().chain(&mut receipt.unmeasured) {
        *text = gm_secrets::redact(text);
    }
    disk::write(&log, gm_secrets::redact(output).as_bytes(), Durability::Rebuildable)?;
    // Listing the logs costs more than a quick run, so a small one does it by chance.
    if output.len() > SMALL_LOG || receipt.id.ends_with('0') {
        aging::trim_folder(&log, MOST_LOGS, MOST_LOG_BYTES);
    }
    let put = |writer: &mut Writer, receipt: &Receipt| {
        writer.aging(aging::RECEIPTS, |writer| {
            writer.put(&records::receipt(&receipt.id), receipt)?;
            names.map_or(Ok(()), |names| writer.put(&records::test_names(&receipt.id), names))?;
            fingerprint.map_or(Ok(()), |it| writer.put(&records::receipt_for(it), &receipt.id))
        })?;
        if names.is_none() || fingerprint.is_some_and(|it| it.starts_with(IN_LAB)) {
            return Ok(());
        }
        writer.put(&named_run, &receipt.id)
    };
    project.store.write(|writer| {
        receipt.seq = writer.log(&call.session, Event::Receipt { id: receipt.id.clone() })?;
        put(writer, &receipt)
    })?;
    // What the main worktree saw for itself is not overruled. A failure to share only costs another a run.
    if let Some((main, fingerprint)) =
        project.main_store().zip(fingerprint).filter(|_| receipt.status == CheckStatus::Pass)
    {
        let share = |writer: &mut Writer| match writer.get(&records::receipt_for(fingerprint))? {
            Some(_) => Ok(()),
            None => put(writer, &Receipt { seq: 0, ..receipt.clone() }),
        };
        main.write(share).ok();
    }
    Ok(receipt)
}

impl Handle<ReadReceipt> for ChecksActor {
    fn handle(&self, ReadReceipt { id, offset }: ReadReceipt, _: &Call) -> Result<ReceiptPage> {
        let receipt = self.project.receipt(id.trim())?.ok_or_else(|| {
            Error::new(
                Code::NotFound,
                format!("there is no receipt `{}`", text::clip(&id, 60)),
                "`check` and the exec verbs return receipt ids.",
            )
        })?;
        let log = disk::read(&self.project.receipt_log(&receipt.id), u64::MAX)?;
        let output =
            log.map_or("[This output is old, and was removed to make room.]".to_owned(), |log| disk::lossy(&log));
        // An earlier version kept it as it was, and a page could cut a credential in two.
        let output = gm_secrets::redact(&output);
        let (start, end) =
            (output.floor_char_boundary(offset), output.floor_char_boundary(offset.saturating_add(PAGE)));
        let next_offset = (end < output.len()).then_some(end);
        Ok(ReceiptPage { receipt, output: output[start..end].to_owned(), total_bytes: output.len(), next_offset })
    }
}

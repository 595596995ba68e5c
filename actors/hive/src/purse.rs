//! The spending caps. The most that a request could cost is set aside before it is sent, so no cap is overrun.

use std::{path::PathBuf, time::Duration};

use gm_config::services::{Cap, HiveSettings};
use gm_messages::{Code, Error, Result, cancel::Cancel, hive::Cost};
use gm_storage::{
    disk::{self, Durability},
    lock::Lock,
};
use parking_lot::Mutex;

pub struct Purse {
    per_call: Cap,
    per_day: Cap,
    spent: Mutex<Cost>,
    /// What all processes have spent today.
    ledger: PathBuf,
}

fn plus(one: Cost, other: Cost) -> Cost {
    Cost { usd: one.usd + other.usd, tokens: one.tokens.saturating_add(other.tokens) }
}

impl Purse {
    pub fn new(settings: &HiveSettings, max_usd: Option<f64>) -> Result<Self> {
        let own = settings.per_call;
        let home = gm_storage::project::home().ok_or_else(|| Error::internal("a user's config without a home"))?;
        Ok(Self {
            per_call: Cap { usd: max_usd.map_or(own.usd, |asked| asked.min(own.usd)), ..own },
            per_day: Cap {
                usd: settings.per_day.usd.unwrap_or(10.0 * own.usd),
                tokens: settings.per_day.tokens.unwrap_or(own.tokens.saturating_mul(10)),
            },
            spent: Mutex::default(),
            ledger: home.join(format!("hive/day-{}.json", gm_storage::now() / 86_400_000)),
        })
    }

    pub fn spent(&self) -> Cost {
        *self.spent.lock()
    }

    fn change(&self, change: impl Fn(Cost, Cap, &str) -> Result<Cost>) -> Result<()> {
        let mut spent = self.spent.lock();
        let _lock =
            Lock::take(&self.ledger.with_file_name("lock"), "the ledger", Duration::from_secs(20), &Cancel::default())?;
        let damaged =
            |cause| Error::new(Code::InvalidFile, format!("{}: {cause}", self.ledger.display()), "Remove that file.");
        let today =
            disk::read(&self.ledger, 4096)?.map(|bytes| serde_json::from_slice(&bytes)).transpose().map_err(damaged)?;
        let (call, day) =
            (change(*spent, self.per_call, "per_call")?, change(today.unwrap_or_default(), self.per_day, "per_day")?);
        disk::write(&self.ledger, serde_json::json!(day).to_string().as_bytes(), Durability::Synced)?;
        *spent = call;
        Ok(())
    }

    pub fn set_aside(&self, most: Cost) -> Result<()> {
        self.change(|spent, cap, name| {
            let message = format!(
                "it could cost ${:.4} and {} tokens, past the cap `hive.{name}` of ${} and {} tokens",
                most.usd, most.tokens, cap.usd, cap.tokens
            );
            let refusal = Error::new(Code::CapReached, message, "Ask less, or have the user raise the cap.");
            Some(plus(spent, most)).filter(|sum| cap.holds(*sum)).ok_or(refusal)
        })
    }

    pub fn settle(&self, set_aside: Cost, cost: Cost) -> Result<()> {
        let less = |spent: Cost| Cost {
            usd: (spent.usd - set_aside.usd).max(0.0),
            tokens: spent.tokens.saturating_sub(set_aside.tokens),
        };
        self.change(|spent, _, _| Ok(plus(less(spent), cost)))
    }
}

//! `codesearch` without the model, and `codeinsight`.

use gm_testkit::{Reply, Repo};
use serde_json::{Value, json};

use crate::{grep::places, shop::*};

pub const STORE: &str = "--- store/__init__.py
--- store/basket.py
from store.tax import add_sales_tax
from store import shipping

class ShoppingBasket:
    def grand_total(self):
        return add_sales_tax(sum(self.prices))
--- store/tax.py
import json
from .basket import ShoppingBasket

def add_sales_tax(amount):
    \"\"\"Adds the sales tax to an amount.\"\"\"
    return amount * 1.2
--- store/shipping.py
def estimateDeliveryDate(parcel):
    days = parcel.distance // 300
    if parcel.is_express():
        days = max(1, days // 2)
    days += parcel.customs_days(parcel.country, 3)
    return today() + timedelta(days)
--- store/json.py
def arrival(box):
    n = box.distance // 300
    if box.is_express():
        n = max(1, n // 2)
    n += box.customs_days(box.country, 3)
    return today() + timedelta(n)
--- tests/test_tax.py
def test_sales_tax():
    assert add_sales_tax(10) == 12  # the sales tax is added to the amount
--- README.md
Sales tax is added to each amount. See arrival.
--- notes.toml
flavour = 'rhubarb'";

fn paths(reply: Reply) -> Vec<String> {
    places(&reply.ok(), "hits").iter().map(|place| place.split(':').next().unwrap().to_owned()).collect()
}

#[test]
fn definitions_and_source_come_first_and_it_says_that_it_is_lexical() {
    let repo = project(STORE);
    let asked = repo.cli(&["codesearch", "where is sales tax added to an amount"]).says("lexical only");
    assert_eq!((asked.text("/ranking"), asked.text("/hits/0/symbol")), ("lexical".into(), "add_sales_tax".into()));
    assert_eq!(paths(asked)[..2], ["store/tax.py", "store/basket.py"]);
    assert_eq!(places(&repo.cli(&["codesearch", "ShoppingBasket"]), "hits"), ["store/basket.py:4", "store/tax.py:2"]);
    assert_eq!(paths(repo.cli(&["codesearch", "estimating delivery dates"])), ["store/shipping.py"]);
    assert_eq!(paths(repo.cli(&["codesearch", "rhubarb"])), ["notes.toml"]);
    assert_eq!(paths(repo.gm("codesearch", json!({"query": "sales tax", "path": "tests"}))), ["tests/test_tax.py"]);
    assert!(
        !paths(repo.gm("codesearch", json!({"query": "sales tax", "docs": false}))).contains(&"README.md".to_owned())
    );
    repo.cli(&["codeinsight_index", "--embeddings"]).ok().says("GM_OFFLINE");
}

#[test]
fn the_exact_modes_and_commit_messages() {
    let repo = project(STORE);
    repo.sh("git commit -q --allow-empty -m 'Round refunds down' -m 'Customers were overpaid.' && git commit -q --allow-empty -m Tidy");
    let search = |mode: &str, query: &str| repo.gm("codesearch", json!({"mode": mode, "query": query})).ok();
    assert_eq!(search("literal", "sum(self").text("/hits/0/symbol"), "ShoppingBasket.grand_total");
    assert_eq!(places(&search("regex", r"amount \* \d"), "hits"), ["store/tax.py:6"]);
    assert_eq!(paths(search("filename", "tax")), ["store/tax.py", "tests/test_tax.py"]);
    assert_eq!(paths(search("filename", "*.toml")), ["notes.toml"]);
    assert_eq!(search("commits", "overpaid refund").text("/commits/0/subject"), "Round refunds down");
    assert_eq!(
        paths(repo.gm("codesearch", json!({"mode": "literal", "query": "prices return", "combine": "and"}))),
        ["store/basket.py"]
    );
}

fn insight(repo: &Repo, action: &str, mut body: Value) -> Reply {
    body["action"] = json!(action);
    repo.gm("codeinsight", body).ok()
}

#[test]
fn codeinsight_tells_what_the_project_is_made_of() {
    let repo = project(STORE);
    repo.append("store/tax.py", "\n").commit().append("store/tax.py", "\n").commit();
    let overview = repo.cli(&["codeinsight"]).ok();
    assert_eq!(
        (overview.text("/languages/0/name"), overview.text("/folders/0/name")),
        ("python".into(), "store".into())
    );
    let basket = || json!({"path": "store/basket.py"});
    assert_eq!(places(&insight(&repo, "outline", basket()), "symbols"), ["store/basket.py:4", "store/basket.py:5"]);
    assert_eq!(
        insight(&repo, "find", json!({"symbol": "delivery_date"})).text("/symbols/0/symbol"),
        "estimateDeliveryDate"
    );
    assert_eq!(insight(&repo, "find", json!({"symbol": "tax", "kind": "class"}))["symbols"], json!([]));
    let imports = insight(&repo, "imports", json!({"path": "store/tax.py"}));
    assert_eq!(
        (&imports["imports"][0]["files"], &imports["imports"][1]["files"]),
        (&json!([]), &json!(["store/basket.py"]))
    );
    assert_eq!(
        places(&insight(&repo, "importers", json!({"path": "store/shipping.py"})), "imports"),
        ["store/basket.py:2"]
    );
    assert_eq!(insight(&repo, "cycles", json!({}))["cycles"], json!([["store/basket.py", "store/tax.py"]]));
    assert_eq!(
        insight(&repo, "hotspots", json!({}))["hotspots"][0],
        json!({"path": "store/tax.py", "commits": 3, "lines": 8})
    );
    assert_eq!(places(&insight(&repo, "orphans", json!({})), "symbols"), ["store/basket.py:5", "store/shipping.py:1"]);
    let copies = insight(&repo, "duplicates", json!({}));
    assert_eq!(
        (copies.text("/duplicates/0/0/symbol"), copies.text("/duplicates/0/1/symbol")),
        ("arrival".into(), "estimateDeliveryDate".into())
    );
    repo.cli(&["codeinsight", "outline"]).refused("invalid_args");
}

//! What belongs to a walk's diff when other people commit too.

use gm_testkit::Repo;

use crate::shop::*;

/// The shop with a remote, and a colleague's clone. Both commit under one name, as a developer's agents do.
fn with_colleague() -> (Repo, Repo) {
    let repo = shop();
    repo.sh("git clone -q --bare . ../remote.git; git remote add origin ../remote.git; git push -qu origin main; git clone -q ../remote.git ../colleague");
    (repo.clone(), repo.at(repo.beside("colleague")))
}

#[test]
fn commits_that_a_pull_brings_in_are_not_the_walks() {
    for (pull, push_first) in [("--rebase", false), ("--no-rebase --no-edit", false), ("--ff-only", true)] {
        let (repo, colleague) = with_colleague();
        repo.begin().fix().commit();
        if push_first {
            repo.git("push -q");
        }
        colleague.git("pull -q");
        colleague.append("price.sh", "# theirs\n").append("README.md", "Theirs.\n").commit().git("push -q");
        repo.git(&format!("pull -q {pull}"));
        repo.resolve("fix", "README.md:2").refused("evidence_refused");
        repo.resolve("fix", "price.sh:10").refused("evidence_refused");
        repo.resolve("fix", "price.sh:2").ok();
        repo.completes();
    }
}

#[test]
fn pushed_and_amended_commits_stay_the_walks() {
    let (repo, _) = with_colleague();
    repo.begin().fix().sh("GIT_COMMITTER_DATE=2001-01-01T00:00:00Z git -c user.email=x@example.com commit -qam Fix; git commit -q --amend -m Again; git push -q; git fetch -q");
    repo.resolve("fix", "price.sh:2").ok();
    repo.completes();
}

#[test]
fn a_helpers_branch_that_is_merged_in_is_the_walks() {
    let repo = shop();
    repo.begin().git("worktree add -q ../helper -b helper");
    repo.at(repo.beside("helper")).fix().commit();
    repo.git("merge -q helper");
    repo.resolve("fix", "price.sh:2").ok();
    repo.completes();
}

#[test]
fn a_sparse_checkout_has_deleted_nothing() {
    let repo = shop();
    repo.write("far/away.sh", "true\n").commit().git("sparse-checkout set --sparse-index .gm");
    repo.begin().resolve("fix", "far/away.sh:1").refused("evidence_refused");
    repo.do_the_work().completes();
}

#[test]
fn a_walk_pulls_pushes_and_completes_in_each_kind_of_clone() {
    let has_reftable = empty().sh("git init -q --ref-format=reftable other 2>/dev/null && echo yes || true") == "yes";
    let kinds = [
        "git clone -q --depth 1 \"file://$PWD/../remote.git\" ../work",
        "git clone -q --filter=blob:none --sparse \"file://$PWD/../remote.git\" ../work; git -C ../work sparse-checkout add .gm",
        "git clone -q -c core.autocrlf=input -c core.splitIndex=true -c index.version=4 ../remote.git ../work",
        "git clone -q --separate-git-dir ../elsewhere ../remote.git ../work",
        "git clone -q --ref-format=reftable ../remote.git ../work",
        "git clone -q --ref-format=reftable ../remote.git ../first; cd ../first; git checkout -q --detach; git worktree add -q ../work main",
    ];
    for kind in kinds.iter().filter(|kind| has_reftable || !kind.contains("reftable")) {
        let theirs = shop();
        theirs
            .write("far/away.txt", "far\n")
            .commit()
            .sh("git clone -q --bare . ../remote.git; git -C ../remote.git config uploadpack.allowFilter true");
        theirs.sh(kind);
        let repo = theirs.at(theirs.beside("work"));
        let mut server = repo.mcp();
        repo.begin().do_the_work();
        server.gm("gates", serde_json::json!({})).ok();
        theirs.write("theirs.sh", "# TODO: not the walk's\n").commit().git("push -q ../remote.git main");
        repo.git("pull -q --rebase");
        assert_eq!(server.gm("report", serde_json::json!({}))["changed"], serde_json::json!(["price.sh"]), "{kind}");
        repo.cli(&["git_checkout", "topic", "--create"]).ok();
        repo.cli(&["git_push"]).ok();
        repo.cli(&["grep", "total"]).ok();
        assert_eq!(server.gm("phase-status", serde_json::json!({}))["branch"], "topic");
        repo.git("checkout -q --detach");
        repo.completes();
    }
    for format in
        ["--object-format=sha256", "--ref-format=reftable"].iter().filter(|it| has_reftable || !it.contains("reftable"))
    {
        let repo = shop();
        repo.sh(&format!("rm -rf .git; git init -q {format}"));
        repo.cli(&["phase-status"]).ok();
        repo.at(repo.beside("new")).write("a.md", "A\n").sh(&format!("git init -q {format}"));
        repo.at(repo.beside("new")).begin();
        repo.commit().begin().do_the_work().completes();
    }
}

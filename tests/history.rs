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

//! The one table that says which actor serves which message.

use std::{
    any::{Any, TypeId},
    sync::Arc,
};

use gm_actor::{Actor, Call, Handle, Lifetime};
use gm_adviser::AdviserActor;
use gm_analyst::AnalystActor;
use gm_board::BoardActor;
use gm_checks::ChecksActor;
use gm_ci::CiActor;
use gm_config_sync::ConfigSyncActor;
use gm_embedder::EmbedderActor;
use gm_gates::GatesActor;
use gm_git::GitActor;
use gm_health::HealthActor;
use gm_hive::HiveActor;
use gm_index::IndexActor;
use gm_memory::MemoryActor;
use gm_mesh::MeshActor;
use gm_messages::{
    Error, Message, Result,
    advice::*,
    board::*,
    check::*,
    ci::*,
    config::*,
    cycle::*,
    embed::*,
    exec::*,
    files::*,
    gate::*,
    git::*,
    health::*,
    hive::{Hive, RecordReview, WalkPatch},
    insight::*,
    memory::*,
    mesh::*,
    person::*,
    plan::*,
    prose::*,
    registry::Erased,
    report::*,
    search::*,
    session::*,
    statement::*,
    task::*,
    tree::*,
    walk::*,
};
use gm_repo::RepoActor;
use gm_storage::Project;
use gm_walk::WalkActor;

pub type State = Arc<dyn Any + Send + Sync>;

#[derive(Clone, Copy)]
pub struct Route {
    pub message: TypeId,
    pub actor: &'static str,
    pub start: fn(Arc<Project>, Lifetime) -> State,
    pub handle: fn(&State, Erased, &Call) -> Result<Erased>,
}

pub const fn route<A: Handle<M>, M: Message>() -> Route {
    Route { message: TypeId::of::<M>(), actor: A::NAME, start: start::<A>, handle: handle::<A, M> }
}

fn start<A: Actor>(project: Arc<Project>, lifetime: Lifetime) -> State {
    Arc::new(A::start(project, lifetime))
}

fn handle<A: Handle<M>, M: Message>(state: &State, message: Erased, call: &Call) -> Result<Erased> {
    let (Some(actor), Ok(message)) = (state.downcast_ref::<A>(), message.downcast::<M>()) else {
        return Err(Error::internal("a message took the wrong route"));
    };
    Ok(Box::new(actor.handle(*message, call)?))
}

macro_rules! table {
    ($($actor:ty: $($message:ty),+;)*) => { &[$($(route::<$actor, $message>()),+),*] };
}

pub static TABLE: &[Route] = table! {
    WalkActor: Instruction, Transition, Gates, PhaseStatus, WalkBlock, WalkAbort, CurrentRules;
    WalkActor: PrdAdd, PrdList, PrdClaim, PrdNote, PrdDefer, PrdResolve, UnknownAdd, UnknownList, UnknownResolve;
    WalkActor: CurrentWalk, MakeReport, SessionStarted, Stopping, Questions, Waive, Discard;
    WalkActor: Import, Remind, UnreadableRows;
    WalkActor: Artifact, Reflect, SetGrounding, Cycles, TaskGraph, TaskTransfer;
    GatesActor: Ground, MeasureScope, ScopeExtend;
    MemoryActor: Memorize, Recall, Forget, MemoryConfirm, MemoryInvalidate, MemoryLink, Fog;
    MemoryActor: Relevant, LookUp, Learn, CheckEnded, UnreadableMemories;
    AnalystActor: AnalyzeTask, gm_messages::task::Route;
    AdviserActor: ListRules, CheckRules, CheckStyle, Architecture, ValidateText, DraftText, Consult, RulesFor;
    AdviserActor: ProvePacks, IdleRules;
    HiveActor: Hive;
    MeshActor: MeshSync, MeshStatus, MeshSend, MeshInbox, MeshHandover, MeshAccept;
    MeshActor: JoinMesh, LeaveMesh, MeshClaim, MeshClosed, MeshWithdraw;
    BoardActor: Stats, StatsExport, TakeSnapshot;
    HealthActor: Health, Examine;
    GatesActor: Evaluate, ProofGateNames, PredicateNames, Verify, FindSecrets, FindConflictMarkers, OldFailures;
    GatesActor: ResidualScan, ClaimAudit, JustifyGrowth, Review, WalkLines, WalkPatch, RecordReview;
    ConfigSyncActor: FollowSources, ConfigSyncNow, ConfigResolve, FsmValidate, FsmVendor, DrawGraph;
    GitActor: GitStatus, GitDiff, GitLog, GitShow, GitAdd, GitCommit, GitPush, GitFinalize;
    GitActor: GitPull, GitBranch, GitCheckout, GitStash, GitMerge, GitRevert, GitWorktree;
    CiActor: CiStatus, CiLog, AskForge, GlanceAtForge;
    ChecksActor: Check, ReadReceipt, ExecJs, Bash, Python, Survey, RunVerify, RunHook, Rehearse;
    ChecksActor: DetectChecks, ProposeChecks, ListPackages, Inspect;
    IndexActor: Grep, CodeSearch, Callers, Callees, Impact, CodeInsight, BuildIndex, Crux, InspectIndex, Declarations;
    EmbedderActor: Embed, Lacking, Nearest, CountVectors, Vectorise;
    RepoActor: FsRead, FsWrite, TakePicture, TakeOrigin, TakeDiff, SuspectPaths;
};

#[cfg(test)]
mod tests {
    #[test]
    fn every_verb_has_exactly_one_route() {
        for verb in gm_messages::registry::VERBS {
            assert_eq!(super::TABLE.iter().filter(|route| route.message == verb.message).count(), 1, "{}", verb.name);
        }
    }
}

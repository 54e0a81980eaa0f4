//! A short campaign on each store, and proof that its checker would have seen harm.

use surehook_campaign::Campaign;
use surehook_campaign::check::{Answer, Effect, Evidence, Harm, Violation};
use surehook_campaign::plan::Store;

#[tokio::test(flavor = "multi_thread")]
async fn every_kind_of_fault_does_no_harm_on_sqlite() {
    survives_every_kind_of_fault(Store::Sqlite).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn every_kind_of_fault_does_no_harm_on_three_postgres_nodes() {
    survives_every_kind_of_fault(Store::Postgres).await;
}

async fn survives_every_kind_of_fault(store: Store) {
    let seed = std::env::var("SUREHOOK_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (events, faults) = (1_500, store.kinds().len());
    let binary = env!("CARGO_BIN_EXE_surehook-campaign").into();

    let report = Campaign { seed, store, events, faults, binary, upgrade_from: None }.run().await;

    assert!(report.passed(), "{report}");
    assert_eq!(report.faults.len(), faults, "{report}");
    assert!(report.evidence.effects.len() >= events, "{report}");
    assert!(report.duplicates > 0 && report.reclaims > 0, "nothing was repeated:\n{report}");
    the_checker_catches_what_is_planted(&report.evidence);
    let pushed = report.evidence.effects.iter().filter(|it| it.id.starts_with("fifo")).count();
    assert!(pushed > 0 && report.polled.effects.len() == pushed, "polling differs:\n{report}");
}

fn the_checker_catches_what_is_planted(real: &Evidence) {
    let planting = |plant: &dyn Fn(&mut Vec<Effect>)| {
        let mut evidence = real.clone();
        plant(&mut evidence.effects);
        evidence.violations()
    };
    let only = |id: &str, harm| [Violation { id: id.into(), harm }];
    let key = real.committed().find_map(|event| event.key.as_ref());
    let mut of_key = real.committed().filter(|event| event.key.as_ref() == key);
    let (first, second) = (&of_key.next().unwrap().id, &of_key.next().unwrap().id);
    let [at, next] =
        [first, second].map(|id| real.effects.iter().position(|it| it.id == *id).unwrap());

    assert_eq!(planting(&|all| drop(all.remove(at))), only(first, Harm::Lost));
    assert_eq!(planting(&|all| all.push(all[at].clone())), only(first, Harm::Repeated));
    assert_eq!(planting(&|all| all.swap(at, next)), only(first, Harm::OvertakenBy(second.clone())));
    assert_eq!(planting(&|all| all[at].body.push(' ')), only(first, Harm::Altered));

    let undone = real.sent.iter().find(|event| event.answer == Answer::RolledBack).unwrap();
    let effect = Effect { id: undone.id.clone(), body: undone.body.clone() };
    assert_eq!(planting(&|all| all.push(effect.clone())), only(&undone.id, Harm::Uncommitted));
}

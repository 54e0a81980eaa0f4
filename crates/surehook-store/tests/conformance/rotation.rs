//! Changing the master key.

use serde_json::json;
use surehook_store::{Error, Keyring, Location, MasterKey, Ref, Result, Store};
use surehook_testkit::{MASTER_KEY, eventually};
use tokio::sync::{mpsc, oneshot};

use crate::schema::reopenable;
use crate::world::{Kind, World, add_endpoint, first, open};

on_every_store!(every_page_of_a_table_is_sealed_again);

async fn with_next_key(location: &Location, next: &str) -> Store {
    let keyring = Keyring { master: MASTER_KEY.parse().unwrap(), next: next.parse().ok() };
    Store::open(location, keyring, mpsc::unbounded_channel().0).await.unwrap()
}

/// Gives the count of values that were sealed again.
async fn rotate(store: &Store) -> usize {
    let mut resealed = 0;
    loop {
        let step = run!(store.write, |tx| tx.vault().rotate_master_key()).unwrap();
        resealed += step.resealed;
        if step.done {
            return resealed;
        }
    }
}

async fn every_page_of_a_table_is_sealed_again(world: World) {
    const ENDPOINTS: usize = 520;
    let (app, next) = (world.app, MasterKey::generate());
    for _ in 0..ENDPOINTS / 40 {
        let made: Result<()> = run!(world.store.write, |tx| async {
            for _ in 0..40 {
                add_endpoint(&tx, app, json!({})).await?;
            }
            Ok(())
        });
        made.unwrap();
    }

    let store = with_next_key(&reopenable(&world), &next).await;
    assert_eq!(rotate(&store).await, ENDPOINTS);
    assert_eq!(rotate(&store).await, 0);
    let page = run!(store.read, |tx| tx.endpoints().list(app, first(ENDPOINTS))).unwrap();
    assert_eq!(page.items.len(), ENDPOINTS);
}

#[tokio::test]
async fn a_value_that_was_sealed_before_the_rotation_and_commits_late_is_not_missed() {
    let (world, next) = (World::new(Kind::Postgres).await, MasterKey::generate());
    let (app, store) = (world.app, with_next_key(&world.location, &next).await);
    let ((sealed, is_sealed), (commit, may_commit)) = (oneshot::channel(), oneshot::channel());
    let late = world.store.write(move |tx| async move {
        let endpoint = add_endpoint(&tx, app, json!({})).await;
        sealed.send(()).unwrap();
        may_commit.await.unwrap();
        endpoint
    });
    let rotation = async {
        is_sealed.await.unwrap();
        rotate(&store).await
    };
    let referee = async {
        let waiting =
            "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
        eventually("the rotation to wait", async || (world.count(waiting).await > 0).then_some(()))
            .await;
        commit.send(()).unwrap();
    };
    let (endpoint, resealed, ()) = tokio::join!(late, rotation, referee);

    assert_eq!(resealed, 1);
    let (fresh, name) =
        (open(&world.location, &next).await.unwrap(), Ref::Id(endpoint.unwrap().id));
    run!(fresh.read, |tx| tx.endpoints().get(app, &name)).unwrap();
}

#[tokio::test]
async fn a_node_that_missed_the_rotation_neither_seals_nor_joins() {
    let world = World::new(Kind::Postgres).await;
    rotate(&with_next_key(&world.location, &MasterKey::generate()).await).await;

    let app = world.app;
    let sealed = run!(world.store.write, |tx| add_endpoint(&tx, app, json!({})));
    assert!(matches!(sealed, Err(Error::Unusable(_))));
    assert!(matches!(world.store.join().await, Err(Error::Unusable(_))));
}

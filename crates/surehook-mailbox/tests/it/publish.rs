use std::time::{Duration, SystemTime};

use surehook_mailbox::{Error, Event, Request};

use crate::world::{DELICATE, Service, event};

const NUMBERS: &str =
    "SELECT event_id || sequence FROM surehook.outbox ORDER BY app, key, sequence";

#[tokio::test]
async fn an_event_exists_only_if_its_transaction_commits() {
    let service = Service::new().await;
    let mut session = service.session().await;

    let failed = service.transaction(async |tx| {
        tx.publish(&event("failed")).await?;
        tx.execute("SELECT 1 / 0", &[]).await
    });
    assert!(failed.await.is_err());
    for (id, commits) in [("dropped", false), ("kept", true)] {
        let own = session.0.transaction().await.unwrap();
        surehook_mailbox::publish(own.client(), &event(id)).await.unwrap();
        if commits { own.commit().await } else { own.rollback().await }.unwrap();
    }

    assert_eq!(service.column("SELECT event_id FROM surehook.outbox").await, ["kept"]);
}

#[tokio::test]
async fn a_key_is_numbered_in_commit_order_with_no_gap_for_a_rollback() {
    let service = Service::new().await;
    let publish = |id: &str| format!("SELECT surehook.publish('shop', 't', '{{}}', '{id}', 'k')");
    let (early, late) = (service.session().await, service.session().await);
    early.run("BEGIN; SELECT pg_current_xact_id()").await;
    late.run(&format!("BEGIN; {}; COMMIT; BEGIN; {}", publish("a"), publish("lost"))).await;

    let waiting = format!("{}; COMMIT", publish("b"));
    tokio::join!(early.run(&waiting), async {
        service.until_waiting(1).await;
        late.run("ROLLBACK").await
    });
    service.publish(Event::new("warehouse", "t", "{}").id("c").key("k")).await;

    assert_eq!(service.column(NUMBERS).await, ["a1", "b2", "c1"]);
}

#[tokio::test]
async fn a_repeated_event_id_makes_no_row_and_takes_no_number() {
    let service = Service::new().await;
    let twice = || service.publish(event("a").key("k"));
    assert_eq!(tokio::join!(twice(), twice()), ("a".into(), "a".into()));
    service.publish(event("b").key("k")).await;

    assert_eq!(service.column(NUMBERS).await, ["a1", "b2"]);
}

#[tokio::test]
async fn a_known_id_with_another_type_or_key_is_an_error() {
    let service = Service::new().await;
    let session = service.session().await;
    let publish = |arguments| format!("SELECT surehook.publish('shop', {arguments})");
    session.run(&publish("'invoice.created', '{}', '1001', 'k'")).await;

    for other in [
        "'invoice.paid', '{}', '1001', 'k'",
        "'invoice.created', '{}', '1001', 'other'",
        "'invoice.created', '{}', '1001'",
    ] {
        let cause =
            "event_id 1001 belongs to another event, of type invoice.created and with key k";
        session.refuses(&publish(other), cause).await;
    }
    session.run(&publish("'invoice.created', '[2]', '1001', 'k'")).await;
    assert_eq!(service.column(NUMBERS).await, ["10011"]);
}

#[tokio::test]
async fn a_payload_may_be_text_json_or_jsonb_and_arguments_have_names() {
    let service = Service::new().await;
    let session = service.session().await;
    for payload in [
        format!("'{DELICATE}'"),
        format!("'{DELICATE}'::json"),
        r#"'{"b":1,"a":2}'::jsonb"#.into(),
        "'not json'::varchar".into(),
    ] {
        let sql = format!(
            "SELECT surehook.publish(payload => {payload}, event_type => 't', app => 'shop',
                key => 'k', channels => '{{eu}}', deliver_at => now(), event_id => NULL)::uuid"
        );
        session.run(&sql).await;
    }

    let payloads = service.column("SELECT payload FROM surehook.outbox ORDER BY id").await;
    assert_eq!(payloads, [DELICATE, DELICATE, r#"{"a": 2, "b": 1}"#, "not json"]);
}

#[tokio::test]
async fn the_form_with_no_options_writes_the_same_row_and_refuses_the_same() {
    let service = Service::new().await;
    let session = service.session().await;
    for options in ["", ", key => NULL"] {
        let publish = |arguments| format!("SELECT surehook.publish({arguments}{options})::uuid");
        session.run(&publish("'shop', 'a.b', '{}'")).await;
        session.refuses(&publish("'a/b', 't', '{}'"), "app must be").await;
        session.refuses(&publish("repeat('a', 257), 't', '{}'"), "app must be").await;
        session.refuses(&publish("NULL, 't', '{}'"), "app must be").await;
        session.run(&format!("BEGIN; {}; ROLLBACK", publish("'shop', 'a/b:c[0]', '{}'"))).await;
        session.refuses(&publish("'shop', 'a{0}', '{}'"), "event_type must be").await;
        session.refuses(&publish("'shop', '', '{}'"), "event_type must be").await;
        session.refuses(&publish("'shop', 't', NULL"), "payload must not be null").await;
        session.refuses(&publish("'shop', 't', repeat('x', 26214401)"), "at most 25 MiB").await;
    }

    let sql = "SELECT (to_jsonb(o) - '{id,event_id,created_at,due_at}'::text[])::text
               FROM surehook.outbox o WHERE due_at = created_at";
    let rows = service.column(sql).await;
    assert!(matches!(&rows[..], [short, long] if short == long), "{rows:?}");
    session.run("SELECT surehook.publish(repeat('a', 256), 'a/b:c', '{}')").await;
}

#[tokio::test]
async fn a_bad_argument_is_refused_by_name() {
    let service = Service::new().await;
    let session = service.session().await;
    for (call, cause) in [
        ("publish('shop', 't', 7)", "payload must be text, json or jsonb"),
        ("publish('shop', 't', '{}', repeat('é', 129))", "event_id must be 1 to 256 bytes"),
        ("publish('shop', 't', '{}', key => repeat('k', 9000))", "key must be 1 to 256 bytes"),
        ("publish('shop', 't', '{}', key => 'a' || chr(10))", "no control characters"),
        ("publish('shop', 't', '{}', key => 'a' || chr(133))", "no control characters"),
        ("publish('shop', 't', '{}', channels => '{a,NULL}')", "each of channels"),
        ("publish('shop', 't', '{}', channels => '{a,b,c,d,e,f,g,h,i,j,k}')", "at most 10"),
        ("publish('shop', 't', '{}', deliver_at => 'infinity')", "deliver_at must be"),
        ("publish('shop', 't', '{}', tags => '{a,b,c,d,e,f}')", "tags may have at most 5"),
        ("publish('shop', 't', '{}', tags => ARRAY[repeat('a', 129)])", "each of tags"),
        ("publish('shop', 't', '{}', tags => '{a,NULL}')", "each of tags"),
        ("publish('shop', 't', '{}', traceparent => '00-abc')", "traceparent must be"),
        ("receive('s', 'a', 't', '{}', traceparent => '')", "traceparent must be"),
        ("claim_many('s', 0)", "count must be from 1 to 1000"),
        ("claim_many('s', 1001)", "count must be from 1 to 1000"),
        ("request('bank', 't', '{}', 'https://a.example', now())", "reply_to must be"),
        ("request('bank', 't', '{}', 'shop', NULL)", "deadline must be"),
        ("receive(NULL, 'a', 't', '{}')", "source must be"),
        ("receive('s', repeat('a', 9000), 't', '{}')", "event_id must be"),
        ("receive('s', 'a', 't', NULL::bytea)", "payload must not be null"),
        ("receive('s', 'a', 't', '{}', 'k', -1)", "sequence must not be negative"),
        ("receive('s', 'a', 't', '{}', sequence => 1)", "sequence needs a key"),
        ("receive('s', 'a', 't', '{}', origin => '')", "origin must be"),
        ("claim('s', '0')", "lease must be"),
        ("complete(1, NULL)", "id and token"),
        ("fail(1, gen_random_uuid(), 'e', '-1 second')", "retry_in must be"),
        ("configure('s', 'sorted')", "ordering must be none, fifo, strict or latest"),
        ("configure('s', max_attempts => 0)", "max_attempts must be"),
        ("reply(9, 't', '{}')", "there is no inbox row 9"),
        ("lock(NULL)", "keys must not be null"),
        ("lock('{a,NULL}')", "each of keys"),
    ] {
        session.refuses(&format!("SELECT surehook.{call}"), cause).await;
    }
}

#[tokio::test]
async fn values_that_postgresql_cannot_hold_are_invalid() {
    let service = Service::new().await;
    let distant = SystemTime::now() + Duration::from_hours(24 * 365 * 9_000);
    for event in [Event::new("shop", "t", "a\0b"), event("a").deliver_at(distant)] {
        let refused = service.transaction(async |tx| tx.publish(&event).await).await;
        assert!(matches!(refused, Err(Error::Invalid(_))), "{refused:?}");
    }
    let endless = Request::new("bank", "t", "{}", "shop", Duration::MAX);
    let refused = service.transaction(async |tx| tx.request(&endless).await).await;
    assert!(refused.unwrap_err().to_string().contains("deadline must be"));
}

//! The list, and the pages that it leads to, in a browser.

use crate::bridge::rig::Rig;
use crate::console::browse_at;
use crate::support::Kind;

#[tokio::test]
async fn someone_on_call_works_through_more_than_a_page_of_each_until_all_is_green() {
    let rig = Rig::new(Kind::Sqlite, &[]).await;
    let trouble = r#"
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
        SELECT surehook.publish('late', 'order.paid', '{}', 'order-' || n) FROM generate_series(1, 60) n;
        SELECT surehook.configure('orders', 'strict');
        SELECT surehook.receive('orders', 'e' || n, 'order.paid', '{}', 'order-' || n, 3)
        FROM generate_series(1, 30) n;
        SELECT surehook.receive('unread', 'first', 'order.paid', '{}');
        UPDATE surehook.inbox SET created_at = created_at - interval '5 min' WHERE source = 'unread';
        SELECT surehook.receive('invoices', repeat('long-id-', 20), 'invoice.voided',
                                '{"id": 18014398509481985}', 'invoice-7');
        SELECT surehook.fail(id, token, repeat('new row violates check constraint "paid". ', 30), park => true)
        FROM surehook.claim('invoices')"#;
    rig.shop.query(trouble).await;
    browse_at("attention", &rig.server, &[]).await;
}

//! One suite that every kind of destination passes, against the real thing at its other end.

mod broker;
mod counterpart;
mod gate;
mod http;
mod mailbox;
mod suite;

/// Makes a module of tests from the suite, for one kind's counterpart.
macro_rules! passes_the_suite {
    ($kind:ident: $counterpart:ty) => {
        passes_the_suite!($kind, $counterpart:
            a_message_arrives_unaltered_and_a_resend_keeps_its_id,
            a_rejection_is_shown_and_is_retried_until_it_is_accepted,
            a_rejection_ends_the_delivery_when_its_grace_period_is_over,
            an_outage_is_a_fault_and_loses_nothing,
            silence_ends_at_the_endpoints_timeout_and_loses_nothing
        );
    };
    ($kind:ident, $counterpart:ty: $($test:ident),*) => {
        mod $kind {$(
            #[tokio::test]
            async fn $test() {
                super::suite::$test::<$counterpart>().await;
            }
        )*}
    };
}

passes_the_suite!(over_http: super::http::WebServer);
passes_the_suite!(into_an_inbox: super::mailbox::Inbox);
passes_the_suite!(to_an_exchange: super::broker::Queue);

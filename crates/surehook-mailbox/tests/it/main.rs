//! The mailbox from outside, against PostgreSQL behind PgBouncer, and RabbitMQ.
//!
//! The shared server's defaults are unusual on purpose: SERIALIZABLE, and Kathmandu's time.

mod batches;
mod claim_many;
mod clients;
mod delivery_limit;
mod examples;
mod failures;
mod faults;
mod http;
mod inbox;
mod install;
mod operate;
mod order;
mod origins;
mod publish;
mod rabbitmq;
mod relay;
mod request;
mod trace;
mod transaction;
mod work;
mod worker;
mod world;

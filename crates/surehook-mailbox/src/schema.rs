//! The SQL of schema `surehook`, and its version.

/// Version n is reached by the nth of these. A release that changes only functions adds an empty one.
const MIGRATIONS: [&str; 2] =
    [include_str!("sql/001_tables.sql"), include_str!("sql/002_origins.sql")];

/// The version that this crate installs and needs.
pub(crate) const VERSION: i32 = MIGRATIONS.len() as i32;

/// Every upgrade replaces all of these.
const FUNCTIONS: [&str; 18] = [
    include_str!("sql/arguments.sql"),
    include_str!("sql/publish.sql"),
    include_str!("sql/scan.sql"),
    include_str!("sql/outbox_key.sql"),
    include_str!("sql/relay.sql"),
    include_str!("sql/binding.sql"),
    include_str!("sql/object.sql"),
    include_str!("sql/origins.sql"),
    include_str!("sql/order.sql"),
    include_str!("sql/receive.sql"),
    include_str!("sql/failures.sql"),
    include_str!("sql/handle.sql"),
    include_str!("sql/request.sql"),
    include_str!("sql/clients.sql"),
    include_str!("sql/operate.sql"),
    include_str!("sql/erase.sql"),
    include_str!("sql/prune.sql"),
    include_str!("sql/planner.sql"),
];

/// The one statement that [`Mailbox::install`](crate::Mailbox::install) runs, for your own migration tool.
pub fn install_sql() -> String {
    let step = |(sql, version)| format!("IF installed < {version} THEN\n\n{sql}\nEND IF;\n");
    include_str!("sql/install.sql")
        .replace("{version}", &VERSION.to_string())
        .replace("{migrations}", &MIGRATIONS.iter().zip(1..).map(step).collect::<String>())
        .replace("{functions}", &FUNCTIONS.join("\n"))
}

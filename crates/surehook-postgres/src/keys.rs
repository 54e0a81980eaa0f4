//! The keys that a connection string or a service may have.

/// The options that Surehook reads, each with its variable.
pub(crate) const OPTIONS: &[(&str, Option<&str>)] = &[
    ("application_name", Some("PGAPPNAME")),
    ("channel_binding", Some("PGCHANNELBINDING")),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT")),
    ("dbname", Some("PGDATABASE")),
    ("fallback_application_name", None),
    ("gssencmode", Some("PGGSSENCMODE")),
    ("host", Some("PGHOST")),
    ("hostaddr", Some("PGHOSTADDR")),
    ("keepalives", None),
    ("keepalives_count", None),
    ("keepalives_idle", None),
    ("keepalives_interval", None),
    ("load_balance_hosts", Some("PGLOADBALANCEHOSTS")),
    ("min_protocol_version", Some("PGMINPROTOCOLVERSION")),
    ("options", Some("PGOPTIONS")),
    ("passfile", Some("PGPASSFILE")),
    ("password", Some("PGPASSWORD")),
    ("port", Some("PGPORT")),
    ("replication", None),
    ("require_auth", Some("PGREQUIREAUTH")),
    ("requirepeer", Some("PGREQUIREPEER")),
    ("service", Some("PGSERVICE")),
    ("ssl_max_protocol_version", Some("PGSSLMAXPROTOCOLVERSION")),
    ("ssl_min_protocol_version", Some("PGSSLMINPROTOCOLVERSION")),
    ("sslcert", Some("PGSSLCERT")),
    ("sslcertmode", Some("PGSSLCERTMODE")),
    ("sslcrl", Some("PGSSLCRL")),
    ("sslcrldir", Some("PGSSLCRLDIR")),
    ("sslkey", Some("PGSSLKEY")),
    ("sslmode", Some("PGSSLMODE")),
    ("sslnegotiation", Some("PGSSLNEGOTIATION")),
    ("sslrootcert", Some("PGSSLROOTCERT")),
    ("sslsni", Some("PGSSLSNI")),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS")),
    ("tcp_user_timeout", None),
    ("user", Some("PGUSER")),
    // Prisma's.
    ("pgbouncer", None),
    ("sslaccept", None),
    ("sslidentity", None),
];

/// Options that change neither where a connection leads nor how safe it is.
const IGNORED: &[&str] = &[
    // libpq's. Surehook speaks UTF-8 and protocol 3.0, and has no Kerberos. A key that needs
    // `sslpassword` is refused when it is read.
    "client_encoding",
    "gssdelegation",
    "gsslib",
    "krbsrvname",
    "max_protocol_version",
    "sslcompression",
    "sslpassword",
    // Prisma's. Surehook has its own schemas and its own pool.
    "connection_limit",
    "max_connection_lifetime",
    "max_idle_connection_lifetime",
    "pool",
    "pool_timeout",
    "schema",
    "socket_timeout",
    "statement_cache_size",
    // SQLAlchemy's, node-postgres's and Supabase's.
    "async_fallback",
    "prepared_statement_cache_size",
    "uselibpqcompat",
    "supa",
    "workaround",
];

/// Other spellings, which are turned into libpq's.
const SYNONYMS: &[&str] = &["keepalives_retries", "requiressl", "ssl"];

pub(crate) fn is_known(key: &str) -> bool {
    OPTIONS.iter().any(|(name, _)| *name == key)
        || IGNORED.contains(&key)
        || SYNONYMS.contains(&key)
}

//! Connection strings, variables, and the files of passwords and services.

use std::net::TcpListener;

use super::Verdict::{OnlyPsql, Plain, Refused, Tls};
use super::authorities::{Issuer, fields};
use super::{Bench, NAME};

const URL: &str = "postgres://surehook:throwaway@127.0.0.1:{PORT}/{DB}";
const KEYWORDS: &str = "host=127.0.0.1 port={PORT} dbname={DB}";

async fn bench() -> Bench {
    let mut bench = Bench::new().await;
    let server = Issuer::root(fields(NAME, &[NAME, "127.0.0.1"]));
    bench.write("server.crt", &server.pem());
    bench.serve(&server.pair());
    bench
}

#[tokio::test]
async fn a_urls_options_mean_what_they_do_to_psql() {
    let bench = bench().await;
    for (query, verdict) in [
        ("", Tls),
        ("sslmode=disable", Plain),
        ("sslmode=allow", Plain),
        ("sslmode=allow&user=only_tls", Tls),
        ("sslmode=prefer&user=only_plain", Plain),
        ("sslmode=require&user=only_plain", Refused("pg_hba.conf")),
        ("sslmode=disable&user=only_tls", Refused("pg_hba.conf")),
        ("sslmode=disable&ssl=true", Tls),
        ("ssl=true&sslmode=disable", Plain),
        ("requiressl=1&user=only_plain", Refused("pg_hba.conf")),
        ("sslmode=", Refused("sslmode must be")),
        ("sslmode=require&channel_binding=require", Tls),
        ("sslmode=disable&channel_binding=require", Refused("channel binding")),
        ("ssl_max_protocol_version=TLSv1.2&sslsni=0&sslcompression=0", Tls),
        ("ssl_min_protocol_version=TLSv1.3&ssl_max_protocol_version=TLSv1.2", Refused("ssl_max")),
        ("application_name=me@corp+1", Tls),
        ("options=-c%20geqo%3Doff&client_encoding=LATIN1", Tls),
        ("options=-c%20colour%3Dred", Refused("colour")),
        ("keepalives=1&keepalives_idle=30&keepalives_interval=9&keepalives_count=3", Tls),
        ("tcp_user_timeout=60000&connect_timeout=0&replication=false", Tls),
        ("gssencmode=disable&krbsrvname=postgres&gsslib=gssapi&requirepeer=nobody", Tls),
        ("target_session_attrs=primary", Tls),
        ("target_session_attrs=read-only", Refused("target_session_attrs")),
        ("target_session_attrs=prefer-standby", OnlyPsql("target_session_attrs")),
        ("replication=database", OnlyPsql("replication")),
        ("connect_timeout=soon", Refused("connect_timeout")),
        ("colour=red", Refused("`colour`")),
        ("dbname=absent", Refused("\"absent\" does not exist")),
        ("password=wrong", Refused("password authentication failed")),
        ("sslmode=require&sslrootcert=absent.crt", OnlyPsql("sslrootcert absent.crt")),
    ] {
        bench.compare(&format!("{URL}?{query}"), "", verdict).await;
    }
}

#[tokio::test]
async fn hosts_and_logins_are_found_where_psql_finds_them() {
    let bench = bench().await;
    let all = "PGHOST=127.0.0.1;PGPORT={PORT};PGDATABASE={DB};PGUSER=surehook;PGPASSWORD=throwaway";
    let with = |more: &str| format!("{all};{more}");
    let socket = bench.fill_in("{HOME}").replace('/', "%2F");
    for (text, variables, verdict) in [
        ("postgresql://odd%40corp:a%20b%3A%2F%3F%23%25%40'%5C@127.0.0.1:{PORT}/{DB}", "", Tls),
        ("postgres://odd%40corp:a%20b:%2F?#%25%40'\\@127.0.0.1:{PORT}/{DB}", "", Tls),
        ("postgres://127.0.0.1:{PORT}/{DB}?user=odd@corp", r"PGPASSWORD=a b:/?#%@'\", Tls),
        (&format!(r"{KEYWORDS} user = odd@corp password='a b:/?#%@\'\\'"), "", Tls),
        ("postgres://surehook:throwaway@/{DB}?host=127.0.0.1&port={PORT}", "", Tls),
        ("postgres://surehook:throwaway@:{PORT}/{DB}?host={HOME}&sslmode=require", "", Plain),
        (&format!("postgres://surehook:throwaway@{socket}:{{PORT}}/{{DB}}"), "", Plain),
        ("postgres://", all, Tls),
        ("dbname={DB}", &with("PGDATABASE=absent"), Tls),
        ("postgres://127.0.0.1", &with("PGAPPNAME=billing;PGSSLMODE=disable"), Plain),
        ("sslmode=require", &with("PGSSLMODE=disable;PGCONNECT_TIMEOUT=60"), Tls),
        ("user=only_plain", &with("PGREQUIRESSL=1"), Refused("pg_hba.conf")),
        ("host='' hostaddr=127.0.0.1 sslmode=require", all, Tls),
        ("host={HOME}/no-server,127.0.0.1 sslmode=require", all, Tls),
        ("host=127.0.0.1,127.0.0.1,127.0.0.1 port={PORT},{PORT}", all, Refused("port must be one")),
        ("postgres://", &with("PGOPTIONS=-c colour=red"), Refused("colour")),
        ("postgres://", &with("PGPORT=high"), Refused("PGPORT must be")),
        ("postgres://", &with("PGPASSWORD=throwaway "), Refused("password authentication")),
        ("password=''", all, Refused("asks for a password")),
        ("dbname=''", all, Refused("database \"surehook\" does not exist")),
    ] {
        bench.compare(text, variables, verdict).await;
    }
}

#[tokio::test]
async fn a_host_that_never_answers_is_passed_over_after_the_connect_timeout() {
    let bench = bench().await;
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let silent = silent.local_addr().unwrap();
    let hosts = bench.fill_in(&URL.replace('@', &format!("@{silent},")));
    let connector =
        surehook_postgres::Connector::new(&format!("{hosts}?connect_timeout=1")).unwrap();
    // On a busy machine the second host may be late too.
    surehook_testkit::eventually("a connection", async || connector.connect().await.ok()).await;
}

#[tokio::test]
async fn password_and_service_files_are_read_as_psql_reads_them() {
    let bench = bench().await;
    let login = format!("{KEYWORDS} user=surehook");
    bench.write(
        ".pgpass",
        "# mine\r\n*:1:*:*:wrong\r\n127.0.0.1:{PORT}:{DB}:surehook:throwaway\r\n",
    );
    bench.write("other", r"*:*:*:odd@corp:a b\:/?#%@'\\");
    bench.write(".pg_service.conf", "[other]\nport=1\n\n[shop]\n# ours\nhost=127.0.0.1\nport={PORT}\ndbname={DB}\nuser=surehook\nsslmode=disable\n");
    bench.write(
        "pg_service.conf",
        "[shared]\nhost=127.0.0.1\nport={PORT}\ndbname={DB}\nuser=only_tls\n",
    );
    bench.write("spaced.conf", "[shop]\nhost = 127.0.0.1\n");
    for (text, variables, verdict) in [
        (&*login, "", Tls),
        (&login, "PGPASSWORD=wrong", Refused("password authentication failed")),
        (&login, "PGPASSFILE=other", Refused("asks for a password")),
        (&format!("{KEYWORDS} user=odd@corp passfile=other"), "", Tls),
        ("service=shop", "PGSSLMODE=require", Plain),
        ("service=shop sslmode=require", "", Tls),
        ("postgres://", "PGSERVICE=shop", Plain),
        ("service=shared", "", Tls),
        ("service=absent", "", Refused("service is in neither")),
        ("service=shop", "PGSERVICEFILE=spaced.conf", Refused("spaced.conf: line 2")),
    ] {
        bench.compare(text, variables, verdict).await;
    }
    bench.set_mode(".pgpass", 0o644);
    bench.compare(&login, "", Refused("chmod 600")).await;
}

#[tokio::test]
async fn other_programs_urls_mean_what_their_libpq_spelling_does() {
    let bench = bench().await;
    for (scheme, query, psqls_query, verdict) in [
        // SQLAlchemy
        ("postgresql+psycopg", "application_name=a+b", "application_name=a%20b", Tls),
        (
            "postgresql+asyncpg",
            "ssl=disable&prepared_statement_cache_size=0",
            "sslmode=disable",
            Plain,
        ),
        // Prisma
        ("postgresql", "pgbouncer=true&schema=public&connection_limit=1&pool_timeout=9", "", Tls),
        (
            "postgresql",
            "sslaccept=strict&sslrootcert=server.crt",
            "sslmode=verify-full&sslrootcert=server.crt",
            Tls,
        ),
        ("postgresql", "sslaccept=strict", "sslmode=verify-full", Refused("no trusted authority")),
        (
            "postgresql",
            "sslcert=server.crt&sslmode=require",
            "sslcert=server.crt&sslmode=require",
            Refused("as sslrootcert"),
        ),
        // Supabase, and node-postgres
        ("postgres", "sslmode=require&supa=base-pooler.x", "sslmode=require", Tls),
        ("postgres", "sslmode=no-verify&uselibpqcompat=true", "sslmode=require", Tls),
    ] {
        let ours = format!("{}?{query}", URL.replacen("postgres", scheme, 1));
        bench.compare_spellings(&ours, &format!("{URL}?{psqls_query}"), "", verdict).await;
    }
}

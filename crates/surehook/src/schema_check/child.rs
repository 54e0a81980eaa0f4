//! The child process, which talks to the server over the socket that is its standard input.
//!
//! A request has three lengths of eight bytes, and then the three parts that they measure: the digest
//! of some schemas, those schemas unless they were sent before, and a payload or nothing. The answer
//! is a line for each [`Report`].

use std::collections::HashMap;
use std::io::{self, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use jsonschema::Validator;
use rlimit::Resource;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The argument that makes the program such a child.
pub const ARGUMENT: &str = "--check-schemas";

pub const CPU_SECONDS: u64 = 2;
/// For the heap, and again for the stack.
pub const MEMORY_BYTES: u64 = 128 << 20;

/// An error may quote much of a schema.
const MAX_REPORT_BYTES: usize = 1_000;

/// After a request of this size, the memory that it took is given back.
const LARGE_BYTES: usize = 256 << 10;

#[derive(Serialize, Deserialize)]
pub enum Report {
    Passed,
    /// The payload matches no schema. `Refused` follows, if the reason can be found within the budget.
    Mismatch,
    Refused {
        field: String,
        problem: String,
    },
}

/// Runs until the server closes the socket, or the budget is spent.
pub fn run() -> io::Result<()> {
    limit(Resource::CORE, 0)?;
    limit(Resource::CPU, CPU_SECONDS)?;
    limit(Resource::DATA, MEMORY_BYTES)?;
    limit(Resource::STACK, MEMORY_BYTES)?;

    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut requests = BufReader::new(&socket);
    let mut compiled = HashMap::new();
    loop {
        let [digest, schemas, payload] = read_request(&mut requests)?;
        if !schemas.is_empty() {
            match compile(&serde_json::from_slice::<Vec<_>>(&schemas)?) {
                Ok(validators) => drop(compiled.insert(digest.clone(), validators)),
                Err(refusal) => {
                    send(&socket, &refusal)?;
                    continue;
                }
            }
        }
        let validators = compiled.get(&digest).ok_or(io::ErrorKind::InvalidInput)?;
        check(validators, &payload, |report| send(&socket, &report))?;
        if schemas.len() + payload.len() > LARGE_BYTES {
            drop((schemas, payload));
            mimalloc::collect(true);
        }
    }
}

/// Only the soft limit is set, since a hard one on time would end the process with SIGKILL, as the
/// operator or the kernel might for other reasons.
fn limit(resource: Resource, most: u64) -> io::Result<()> {
    let (_, hard) = resource.get()?;
    resource.set(most.min(hard), hard)
}

fn read_request(socket: &mut impl Read) -> io::Result<[Vec<u8>; 3]> {
    let mut lengths = [[0; 8]; 3];
    socket.read_exact(lengths.as_flattened_mut())?;
    let mut parts = lengths.map(|length| vec![0; u64::from_le_bytes(length) as usize]);
    for part in &mut parts {
        socket.read_exact(part)?;
    }
    Ok(parts)
}

fn send(mut socket: &UnixStream, report: &Report) -> io::Result<()> {
    let mut line = serde_json::to_vec(report)?;
    line.push(b'\n');
    socket.write_all(&line)
}

/// A `$ref` is never fetched, so a schema with one that points outside is refused.
fn compile(versions: &[(String, Value)]) -> Result<Vec<Validator>, Report> {
    let compile = |(version, schema): &(String, Value)| {
        jsonschema::validator_for(schema).map_err(|error| {
            refused(&format!("schemas.{version}"), &format!("is not a usable JSON Schema: {error}"))
        })
    };
    versions.iter().map(compile).collect()
}

fn check(
    validators: &[Validator],
    payload: &[u8],
    report: impl Fn(Report) -> io::Result<()>,
) -> io::Result<()> {
    let Some(newest) = validators.last().filter(|_| !payload.is_empty()) else {
        return report(Report::Passed);
    };
    let payload: Value = match serde_json::from_slice(payload) {
        Ok(payload) => payload,
        Err(error) => {
            return report(refused("payload", &format!("cannot be checked as JSON: {error}")));
        }
    };
    if validators.iter().rev().any(|validator| validator.is_valid(&payload)) {
        return report(Report::Passed);
    }
    // The reason can cost far more than the verdict: each failed `oneOf` keeps all its branches' errors.
    report(Report::Mismatch)?;
    report(match newest.validate(&payload) {
        Err(error) => refused(
            &format!("payload{}", error.instance_path()).replace('/', "."),
            &format!("breaks the event type's schema: {}", error.masked()),
        ),
        Ok(()) => refused("payload", "breaks the event type's schema"),
    })
}

fn refused(field: &str, problem: &str) -> Report {
    let clip = |text: &str| text[..text.floor_char_boundary(MAX_REPORT_BYTES)].to_owned();
    Report::Refused { field: clip(field), problem: clip(problem) }
}

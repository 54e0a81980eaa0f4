//! `pg_service.conf`, whose sections give names to sets of options.

use std::fs;
use std::path::{Path, PathBuf};

use crate::BadUrl;
use crate::environment::Environment;
use crate::keys::is_known;
use crate::parameters::Parameters;

/// Where Debian's libpq looks. Other builds differ, and their users can set `PGSYSCONFDIR`.
const SYSTEM_FOLDER: &str = "/etc/postgresql-common";

/// The service's options, from the user's file or else the system's. An error is worded to follow
/// the option's name.
pub(crate) fn find(service: &str, environment: &impl Environment) -> Result<Parameters, BadUrl> {
    let named = environment.variable("PGSERVICEFILE").map(PathBuf::from);
    let users = named.or_else(|| environment.home_file(".pg_service.conf"));
    let folder = environment.variable("PGSYSCONFDIR").unwrap_or(SYSTEM_FOLDER.into());
    let systems = Some(Path::new(&folder).join("pg_service.conf")).filter(|path| path.exists());

    for path in users.into_iter().chain(systems) {
        let unreadable = |problem| BadUrl(format!("cannot be read: {}: {problem}", path.display()));
        let text = fs::read_to_string(&path).map_err(|error| unreadable(error.to_string()))?;
        if let Some(parameters) = section(&text, service).map_err(unreadable)? {
            return Ok(parameters);
        }
    }
    Err(BadUrl::new("is in neither PGSERVICEFILE, ~/.pg_service.conf nor the system's file"))
}

fn section(text: &str, service: &str) -> Result<Option<Parameters>, String> {
    let heading = format!("[{service}]");
    let mut lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
    if !lines.any(|(_, line)| line.starts_with(&heading)) {
        return Ok(None);
    }
    let mut parameters = Parameters::new();
    for (number, line) in lines.take_while(|(_, line)| !line.starts_with('[')) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        match line.split_once('=') {
            Some((key, value)) if is_known(key) && key != "service" => {
                parameters.push((key.to_owned(), value.to_owned()));
            }
            _ => return Err(format!("line {number} must be OPTION=value, with no space at the =")),
        }
    }
    Ok(Some(parameters))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_named_section_is_read_and_an_error_gives_its_line() {
        let text =
            "\u{feff}[shop]\r\n# a remark\r\n  password=a=b #c\r\n\r\n[bank]\r\nuser = me\r\n";
        assert_eq!(section(text, "shop"), Ok(Some(vec![("password".into(), "a=b #c".into())])));
        assert_eq!(section(text, "sho"), Ok(None));
        assert!(section(text, "bank").unwrap_err().starts_with("line 6 "));
    }
}

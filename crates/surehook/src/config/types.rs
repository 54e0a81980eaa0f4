//! The types of settings. A flag, a variable and the file all read one through its `FromStr`.

use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use ipnet::IpNet;
use surehook_types::name::Email;
use surehook_types::time::Seconds;

use super::values;

/// Declares a wrapper whose `FromStr` is the given function.
macro_rules! parsed_by {
    ($parse:expr, $name:ident($inner:ty)) => {
        #[derive(Clone, PartialEq)]
        pub struct $name(pub $inner);

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                $parse(text).map(Self)
            }
        }
    };
}

parsed_by!(values::base_url, BaseUrl(String));
parsed_by!(values::cidr, Cidr(IpNet));
parsed_by!(values::dns_server, DnsServer(SocketAddr));
parsed_by!(values::duration, Period(Duration));
parsed_by!(values::listen_address, ListenAddress(SocketAddr));
parsed_by!(values::ports, Ports(RangeInclusive<u16>));
parsed_by!(values::size, Size(usize));
parsed_by!(email, EmailAddress(Email));
parsed_by!(retry_wait, RetryWait(Seconds));
parsed_by!(timeout, Timeout(Seconds));

#[derive(Clone, PartialEq)]
pub struct Count<const MIN: u32, const MAX: u32>(pub u32);

impl<const MIN: u32, const MAX: u32> FromStr for Count<MIN, MAX> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let count = text.trim().parse().ok().filter(|count| (MIN..=MAX).contains(count));
        count.map(Self).ok_or_else(|| format!("must be a whole number from {MIN} to {MAX}"))
    }
}

fn email(text: &str) -> Result<Email, String> {
    Email::try_from(text.to_owned()).map_err(|problem| problem.to_string())
}

fn retry_wait(text: &str) -> Result<Seconds, String> {
    seconds_within(text, 0.0..=86_400.0)
}

fn timeout(text: &str) -> Result<Seconds, String> {
    seconds_within(text, 0.01..=300.0)
}

fn seconds_within(text: &str, range: RangeInclusive<f64>) -> Result<Seconds, String> {
    let seconds = values::seconds(text)?;
    if !range.contains(&seconds.0) {
        return Err(format!("must be from {} to {} seconds", range.start(), range.end()));
    }
    Ok(seconds)
}

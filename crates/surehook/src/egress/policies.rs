//! Which addresses each application's endpoints may have.

use surehook_core::egress::address::AddressPolicy;
use surehook_types::id::AppId;

#[derive(Clone)]
pub struct Policies {
    pub customers: AddressPolicy,
    /// Also has the ranges of `--forward-cidr`.
    pub operator: AddressPolicy,
}

impl Policies {
    pub fn of(&self, app: AppId) -> &AddressPolicy {
        if app.kind().is_operators() { &self.operator } else { &self.customers }
    }
}

//! Who is calling, and what they may do.
//!
//! A request passes these steps before its body is read:
//!
//! 1. `authenticate.rs` turns its token into a principal, or answers 401.
//! 2. The handler's first argument, [`Authorized`], checks the principal's permissions and
//!    applications, or answers 403. [`Routes`] takes no handler without it, or without [`Public`].
//! 3. The handler gets a store that finds only what the principal may see, and that records what it
//!    writes. `audit.rs` has the rest of that.

mod audit;
mod authenticate;
mod cors;
mod guard;
mod owner;
mod portal_limits;
mod principal;
mod routing;

pub use audit::{draft_of, record};
pub use authenticate::{SESSION_COOKIE, generate_token};
pub use cors::allow_portal_origins;
pub use guard::{Authorized, Public, RequestState, to};
pub use owner::OwnerPath;
pub use principal::{Applications, Permission, Principal};
pub(crate) use routing::routes;
pub use routing::{ACCESS_EXTENSION, Description, Routes};

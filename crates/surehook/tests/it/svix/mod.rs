//! What Svix's SDKs need, in both major versions. The tours are in `api::sdks`.

mod missing_routes;
mod other_languages;
mod write_back;

//! Which delivery is sent, and when. A node has one [`scheduler`], which holds a [`lane`] for each
//! endpoint that the node is sending to.

pub mod lane;
pub mod scheduler;

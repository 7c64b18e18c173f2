//! The browser's own interfaces.

pub mod address;
pub mod dialogs;
pub mod dropped;
pub mod error;
pub mod files;
pub mod form_memory;
pub mod gpu;
pub mod http;
pub mod locks;
pub mod preference;
pub mod router;
pub mod storage;
pub mod system;
pub mod worker;

//! Runs a function after the application's exit handlers and global destructors.

use once_cell::race::OnceBox;

static HANDLER: OnceBox<fn()> = OnceBox::new();

/// The priority puts it after the application's destructor functions in a static link too.
#[used]
#[unsafe(link_section = ".fini_array.00100")]
static DESTRUCTOR: extern "C" fn() = run_handler;

/// Sets the one handler. It must not call a driver, which may have been destroyed.
pub fn set_final_handler(handler: fn()) {
    HANDLER.get_or_init(|| Box::new(handler));
}

extern "C" fn run_handler() {
    HANDLER.get().map(super::catch_panic);
}

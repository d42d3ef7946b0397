//! A real terminal: a private tmux server that runs one interactive shell.

use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::Scratch;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(20);
const PROMPT: &str = "ready>";

/// A terminal with a shell in it. Dropping it ends the server and all that it runs.
pub struct Tmux {
    server: Scratch,
}

impl Tmux {
    /// Opens a terminal of 120 by 30 cells in `folder`, with the stages on its `PATH`.
    pub fn start(folder: &Scratch) -> Self {
        let tmux = Self { server: Scratch::new() };
        tmux.server.write("settings", "set -g status off\nset -s escape-time 0\n");
        let (folder, prompt) = (folder.root().to_str().unwrap(), format!("PS1={PROMPT} "));
        let session = ["new-session", "-d", "-x", "120", "-y", "30", "-c", folder];
        // Tests that run as a background job would pass on its ignoring of Ctrl-C and Ctrl-Z.
        let environment = ["env", "--default-signal", "-u", "NO_COLOR", "HISTFILE=", &prompt];
        tmux.ask(&[&session[..], &environment, &["bash", "--norc"]].concat());
        tmux.wait_for(PROMPT);
        tmux
    }

    /// Clears the screen and starts a command line. When it ends, the shell prints `exit=STATUS`.
    pub fn run(&self, command: &str) {
        // Sourced from a file, so that its text is never on the screen.
        self.server.write("command", format!("printf '\\033[H\\033[2J'\n{command}\n"));
        let script = self.server.path("command");
        self.type_text(&format!("PROMPT_COMMAND='echo exit=$?'; . {}", script.display()));
        self.press("Enter");
    }

    /// Presses keys, given by tmux's names and divided by spaces: `Down Down + C-c`. Wait for the
    /// effect of `Escape` before the next key, or the two may read as one with Alt.
    pub fn press(&self, keys: &str) {
        self.ask(&[vec!["send-keys", "--"], keys.split(' ').collect()].concat());
    }

    /// Types `text` as it is.
    pub fn type_text(&self, text: &str) {
        self.ask(&["send-keys", "-l", "--", text]);
    }

    /// Changes the terminal's size.
    pub fn resize(&self, columns: u16, rows: u16) {
        self.ask(&["resize-window", "-x", &columns.to_string(), "-y", &rows.to_string()]);
    }

    /// The text on the screen.
    pub fn screen(&self) -> String {
        self.ask(&["capture-pane", "-p"])
    }

    /// The text on the screen, with the escape sequences of its colours.
    pub fn styled_screen(&self) -> String {
        self.ask(&["capture-pane", "-p", "-e"])
    }

    /// Waits until the screen satisfies `wanted`, and returns it. Panics with the screen if it
    /// never does.
    #[track_caller]
    pub fn wait_until(&self, what: &str, wanted: impl Fn(&str) -> bool) -> String {
        let (start, mut previous) = (Instant::now(), String::new());
        loop {
            let screen = self.screen();
            // Seen twice, as a single look may catch half a frame.
            if wanted(&screen) && screen == previous {
                return screen;
            }
            assert!(start.elapsed() < PATIENCE, "waited in vain for {what}:\n{screen}");
            previous = screen;
            sleep(POLL);
        }
    }

    /// Waits until `text` is on the screen, and returns the screen.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        self.wait_until(text, |screen| screen.contains(text))
    }

    /// Waits until `text` is not on the screen, and returns the screen.
    #[track_caller]
    pub fn wait_for_no(&self, text: &str) -> String {
        self.wait_until(&format!("the end of {text}"), |screen| !screen.contains(text))
    }

    /// Waits for the command to end or stop, and checks that the terminal is back on its main
    /// screen with a cursor. Returns the screen.
    #[track_caller]
    pub fn wait_for_shell(&self) -> String {
        let screen = self.wait_for("exit=");
        assert_eq!(self.ask(&["display", "-p", "#{alternate_on} #{cursor_flag}"]), "0 1\n");
        screen
    }

    /// Like [`wait_for_shell`](Self::wait_for_shell), for a command that must end with `status`.
    #[track_caller]
    pub fn wait_for_exit(&self, status: u8) -> String {
        let screen = self.wait_for_shell();
        assert!(screen.contains(&format!("exit={status}\n")), "not {status}:\n{screen}");
        screen
    }

    fn command(&self) -> Command {
        let mut command = self.server.command("tmux");
        command.env("LC_ALL", "C.UTF-8").env_remove("TMUX");
        command.arg("-S").arg(self.server.path("socket")).args(["-u", "-f", "settings"]);
        command
    }

    #[track_caller]
    fn ask(&self, arguments: &[&str]) -> String {
        let output = self.command().args(arguments).output().expect("tmux is installed");
        assert!(output.status.success(), "tmux: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        self.command().arg("kill-server").output().ok();
    }
}

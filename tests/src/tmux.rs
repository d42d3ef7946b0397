//! A real terminal: a private tmux server that runs one interactive shell.

use std::cell::Cell;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::Scratch;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(20);
const PROMPT: &str = "ready>";

/// One look at the screen.
pub struct Capture {
    /// Its text.
    pub text: String,
    /// Its text with the escape sequences of its colours.
    pub styled: String,
}

impl Capture {
    fn new(styled: String) -> Self {
        let plain = |line: &str| {
            let mut pieces = line.split("\x1b[");
            let first = pieces.next().unwrap().to_owned();
            let line = pieces.fold(first, |line, piece| line + piece.split_once('m').unwrap().1);
            format!("{}\n", line.trim_end())
        };
        Self { text: styled.lines().map(plain).collect(), styled }
    }

    /// Whether the first line in reverse video holds `text`.
    pub fn selects(&self, text: &str) -> bool {
        let selected =
            self.styled.lines().find(|line| line.contains("[7m") || line.contains(";7m"));
        selected.is_some_and(|line| line.contains(text))
    }

    /// Whether each of `texts` is on the screen.
    pub fn shows(&self, texts: &[&str]) -> bool {
        texts.iter().all(|text| self.text.contains(text))
    }
}

/// A terminal with a shell in it. Dropping it ends the server and all that it runs.
///
/// While a program runs, any look may catch half a frame, or one from before the last key. So a
/// test waits for all that it expects, and gets a screen to examine only once the program is done.
pub struct Tmux {
    server: Scratch,
    commands: Cell<u32>,
}

impl Tmux {
    /// Opens a terminal of 120 by 30 cells in `folder`, with the stages on its `PATH`.
    pub fn start(folder: &Scratch) -> Self {
        let tmux = Self { server: Scratch::new(), commands: Cell::new(0) };
        tmux.server.write("settings", "set -g status off\nset -s escape-time 0\n");
        let (folder, prompt) = (folder.root().to_str().unwrap(), format!("PS1={PROMPT} "));
        let session = ["new-session", "-d", "-x", "120", "-y", "30", "-c", folder];
        // Tests that run as a background job would pass on its ignoring of Ctrl-C and Ctrl-Z.
        let environment = ["env", "--default-signal", "-u", "NO_COLOR", "HISTFILE=", &prompt];
        tmux.ask(&[&session[..], &environment, &["bash", "--norc"]].concat());
        tmux.wait_for(PROMPT);
        tmux
    }

    /// Clears the screen and starts a command line. When it ends, the shell prints its status.
    pub fn run(&self, command: &str) {
        self.commands.update(|count| count + 1);
        // Sourced from a file, so that its text is never on the screen.
        let report = format!("PROMPT_COMMAND='echo {}$?'", self.status_label());
        self.server.write("command", format!("{report}\nprintf '\\033[H\\033[2J'\n{command}\n"));
        self.type_text(&format!(". {}", self.server.path("command").display()));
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

    /// Waits until the screen satisfies `wanted`. Panics with the screen if it never does.
    #[track_caller]
    pub fn wait_until(&self, what: &str, wanted: impl Fn(&Capture) -> bool) {
        self.first_capture(what, wanted);
    }

    /// Waits until `text` is on the screen.
    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        self.wait_for_all(&[text]);
    }

    /// Waits until each of `texts` is on the screen at once.
    #[track_caller]
    pub fn wait_for_all(&self, texts: &[&str]) {
        self.wait_until(&format!("{texts:?}"), |screen| screen.shows(texts));
    }

    /// Waits until `text` is not on the screen.
    #[track_caller]
    pub fn wait_for_no(&self, text: &str) {
        self.wait_until(&format!("the end of {text}"), |screen| !screen.shows(&[text]));
    }

    /// Waits until the line in reverse video holds `text`.
    #[track_caller]
    pub fn wait_for_selection(&self, text: &str) {
        self.wait_until(&format!("the selection on {text}"), |screen| screen.selects(text));
    }

    /// Waits for the command to end or stop, and checks that the terminal is back on its main
    /// screen with a cursor. Returns the screen.
    #[track_caller]
    pub fn wait_for_shell(&self) -> Capture {
        let label = self.status_label();
        let screen = self.first_capture("the shell", |screen| {
            screen.text.split_once(&label).is_some_and(|(_, rest)| rest.contains(PROMPT))
        });
        assert_eq!(self.ask(&["display", "-p", "#{alternate_on} #{cursor_flag}"]), "0 1\n");
        screen
    }

    /// Like [`wait_for_shell`](Self::wait_for_shell), for a command that must end with `status`.
    #[track_caller]
    pub fn wait_for_exit(&self, status: u8) -> Capture {
        let screen = self.wait_for_shell();
        let line = format!("{}{status}\n", self.status_label());
        assert!(screen.shows(&[&line]), "not {status}:\n{}", screen.text);
        screen
    }

    /// Numbered, as an earlier command's status may still be on the screen.
    fn status_label(&self) -> String {
        format!("exit{}=", self.commands.get())
    }

    #[track_caller]
    fn first_capture(&self, what: &str, wanted: impl Fn(&Capture) -> bool) -> Capture {
        let start = Instant::now();
        loop {
            let screen = Capture::new(self.ask(&["capture-pane", "-p", "-e"]));
            if wanted(&screen) {
                return screen;
            }
            assert!(start.elapsed() < PATIENCE, "waited in vain for {what}:\n{}", screen.text);
            sleep(POLL);
        }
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

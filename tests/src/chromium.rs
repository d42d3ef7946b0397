//! A real browser: headless Chromium, driven over its debugging pipe. It opens local files only.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::Scratch;

/// Chromium wants its pipe on descriptors 3 and 4. If it hangs, `timeout` fails the test.
const START: &str =
    r#"exec timeout 600 "${CHROMIUM:-chromium}" "$@" 3<&0 4>&1 </dev/null &>/dev/null"#;
/// Without `--allow-pre-commit-input`, a click before the first paint is dropped.
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --remote-debugging-pipe \
    --allow-pre-commit-input --window-size=1200,800 --user-data-dir=profile";

/// One tab. An exception in its page, or a request for anything but the page, fails the test.
pub struct Chromium {
    process: Child,
    commands: ChildStdin,
    answers: BufReader<ChildStdout>,
    session: Option<Value>,
    sent: u64,
    _home: Scratch,
}

impl Chromium {
    /// Starts `chromium`, or the program in `$CHROMIUM`.
    pub fn start() -> Self {
        let home = Scratch::new();
        let mut command = home.command("bash");
        command.args(["-c", START, "bash"]).args(FLAGS.split(' '));
        if home.root().metadata().unwrap().uid() == 0 {
            // As root it does not start otherwise.
            command.arg("--no-sandbox");
        }
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (commands, answers) = (process.stdin.take().unwrap(), process.stdout.take().unwrap());
        let answers = BufReader::new(answers);
        let mut tab = Self { process, commands, answers, session: None, sent: 0, _home: home };
        let target =
            tab.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        let attach = json!({"targetId": target, "flatten": true});
        tab.session = Some(tab.call("Target.attachToTarget", attach)["sessionId"].take());
        for domain in ["Runtime.enable", "Network.enable"] {
            tab.call(domain, json!({}));
        }
        tab
    }

    /// Opens a file, and waits until it has loaded.
    pub fn open(&mut self, path: &Path) {
        self.call("Page.navigate", json!({"url": format!("file://{}", path.display())}));
        let loaded =
            "new Promise((done) => document.readyState === 'complete' ? done() : onload = done)";
        self.value(&format!("{loaded}.then(() => true)"));
    }

    /// The value of a JavaScript expression.
    pub fn value(&mut self, expression: &str) -> Value {
        let mut answer = self.call(
            "Runtime.evaluate",
            json!({"expression": expression, "returnByValue": true, "awaitPromise": true}),
        );
        assert!(answer["exceptionDetails"].is_null(), "{expression}: {answer}");
        answer["result"]["value"].take()
    }

    /// The text of each element that `selector` finds and that can be seen.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let text = r"(e) => (e.innerText ?? e.textContent).replace(/\s+/g, ' ').trim()";
        serde_json::from_value(self.value(&format!("{}.map({text})", visible(selector)))).unwrap()
    }

    /// Moves the mouse to the first visible element that `selector` finds and that holds `text`.
    pub fn hover(&mut self, selector: &str, text: &str) -> Value {
        let place = self.value(&format!(
            "{{ const found = {}.find((e) => e.textContent.includes({}));
               found.scrollIntoView({{ block: 'center' }});
               const box = found.getBoundingClientRect();
               ({{ x: box.x + box.width / 2, y: box.y + box.height / 2 }}) }}",
            visible(selector),
            json!(text),
        ));
        self.call(
            "Input.dispatchMouseEvent",
            json!({"type": "mouseMoved", "x": place["x"], "y": place["y"]}),
        );
        place
    }

    /// Clicks there with the mouse.
    pub fn click(&mut self, selector: &str, text: &str) {
        let mut event = self.hover(selector, text);
        (event["button"], event["clickCount"]) = (json!("left"), json!(1));
        for step in ["mousePressed", "mouseReleased"] {
            event["type"] = json!(step);
            self.call("Input.dispatchMouseEvent", event.clone());
        }
    }

    /// Types into the element that has the focus.
    pub fn type_text(&mut self, text: &str) {
        self.call("Input.insertText", json!({"text": text}));
    }

    /// Presses a key, such as `Escape`.
    pub fn press(&mut self, key: &str) {
        self.call("Input.dispatchKeyEvent", json!({"type": "keyDown", "key": key}));
    }

    fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.sent += 1;
        let mut command = json!({"id": self.sent, "method": method, "params": parameters});
        if let Some(session) = &self.session {
            command["sessionId"] = session.clone();
        }
        self.commands.write_all(format!("{command}\0").as_bytes()).expect("chromium is installed");
        loop {
            let mut message = self.receive();
            if message["id"] == self.sent {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
        }
    }

    fn receive(&mut self) -> Value {
        let mut bytes = Vec::new();
        self.answers.read_until(0, &mut bytes).unwrap();
        assert_eq!(bytes.pop(), Some(0), "chromium has ended, or is not installed");
        let message: Value = serde_json::from_slice(&bytes).unwrap();
        match message["method"].as_str() {
            Some("Runtime.exceptionThrown") => panic!("the page failed: {message}"),
            Some("Network.requestWillBeSent") => assert_eq!(message["params"]["type"], "Document"),
            _ => {}
        }
        message
    }
}

fn visible(selector: &str) -> String {
    format!(
        "[...document.querySelectorAll({})].filter((e) => e.getBoundingClientRect().width > 0)",
        json!(selector)
    )
}

impl Drop for Chromium {
    fn drop(&mut self) {
        if self.commands.write_all(b"{\"id\":0,\"method\":\"Browser.close\"}\0").is_ok() {
            std::io::copy(&mut self.answers, &mut std::io::sink()).ok();
        }
        self.process.wait().ok();
    }
}

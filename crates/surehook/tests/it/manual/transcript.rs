//! A `console` block: commands, and the output that the page shows for each.

#[derive(Debug, Default, PartialEq)]
pub struct Step {
    /// Empty in a block that only shows further output.
    pub command: String,
    pub shown: String,
}

pub fn steps(block: &str) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    let mut lines = block.lines();
    while let Some(line) = lines.next() {
        let Some(first) = line.strip_prefix("$ ") else {
            if steps.is_empty() {
                steps.push(Step::default());
            }
            steps.last_mut().unwrap().shown += &format!("{line}\n");
            continue;
        };
        let mut command = first.to_owned();
        let here_document_end = first.split_once("<<'").map(|(_, end)| end.trim_end_matches('\''));
        while command.ends_with('\\')
            || here_document_end.is_some_and(|end| command.lines().last() != Some(end))
        {
            command += "\n";
            command += lines.next().expect("the rest of a command");
        }
        steps.push(Step { command, shown: String::new() });
    }
    steps
}

impl Step {
    /// Whether the page shows the whole of this output.
    pub fn shows_all(&self, output: &str) -> bool {
        output.lines().count() == self.shown.lines().count() && self.shows_part(output)
    }

    /// Whether the output has the lines that the page shows, in their order.
    pub fn shows_part(&self, output: &str) -> bool {
        let mut printed = output.lines();
        self.shown.lines().all(|shown| printed.any(|line| fits(&squeezed(shown), &squeezed(line))))
    }
}

/// The width of a table's column depends on its ids and times.
fn squeezed(line: &str) -> String {
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// In the pattern, `…` stands for any text.
fn fits(pattern: &str, line: &str) -> bool {
    let Some((start, pattern)) = pattern.split_once('…') else { return pattern == line };
    let Some(rest) = line.strip_prefix(start) else { return false };
    (0..=rest.len()).filter_map(|skipped| rest.get(skipped..)).any(|end| fits(pattern, end))
}

#[test]
fn output_that_differs_from_the_page_is_noticed() {
    let [step] = steps("$ list \\\n  --all\nmsg_…  sent\ndone\n").try_into().unwrap();
    assert_eq!(step.command, "list \\\n  --all");
    assert!(step.shows_all("msg_1 sent\ndone\n"));
    for other in ["msg_1 lost\ndone\n", "done\nmsg_1 sent\n", "msg_1 sent\n", ""] {
        assert!(!step.shows_part(other), "{other}");
    }
    assert!(!step.shows_all("msg_1 sent\nwarning\ndone\n"));
}

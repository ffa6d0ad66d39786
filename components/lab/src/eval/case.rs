//! Case files, in the format of Google's `webmcp-evals`, and the tools files that go with them.

use serde_json::{Map, Value, json};
use trimtab_protocol::{Definition, Origin};
use trimtab_webmcp::Tool;
use url::Url;

use super::matcher::{Constraint, Matcher};
use super::source::{Malformed, Source, Spot};
use crate::text::excerpt;

/// The most members of an `unordered` group that holds other groups. Its orders are searched.
const MAX_NESTED_UNORDERED: usize = 15;

#[derive(Clone, Debug)]
pub struct Case {
    pub name: String,
    /// The file's name, and the line where the case starts.
    pub file: String,
    pub line: usize,
    /// Where the case starts, relative to the site's URL.
    pub url: Option<String>,
    pub messages: Vec<Message>,
    pub expected: Vec<Node>,
    /// The model must end by asking the user something.
    pub expect_question: bool,
}

/// A step of the conversation before the model's turn.
#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    User(String),
    Model(String),
    Call { name: String, arguments: Value },
    Response { name: String, response: Value },
}

#[derive(Clone, Debug)]
pub enum Node {
    Call(Box<ExpectedCall>),
    Ordered(Vec<Node>),
    Unordered(Vec<Node>),
}

#[derive(Clone, Debug)]
pub struct ExpectedCall {
    pub name: String,
    pub arguments: Option<Matcher>,
    pub result: Option<Matcher>,
    /// What the page shows after the call.
    pub page_text: Option<Matcher>,
    /// The tool's answer when there is no page.
    pub mock_output: Value,
    pub optional: bool,
    /// The browser must refuse the call.
    pub rejected: bool,
    /// If the call leaves a form waiting, submit it as the person would.
    pub submit: bool,
    /// The node as the file has it.
    pub written: Value,
}

impl Case {
    /// Every expected call, in the order written.
    pub fn calls(&self) -> Vec<&ExpectedCall> {
        fn collect<'a>(nodes: &'a [Node], calls: &mut Vec<&'a ExpectedCall>) {
            for node in nodes {
                match node {
                    Node::Call(call) => calls.push(call),
                    Node::Ordered(nodes) | Node::Unordered(nodes) => collect(nodes, calls),
                }
            }
        }
        let mut calls = Vec::new();
        collect(&self.expected, &mut calls);
        calls
    }

    /// Where the case starts. The user approved only the site's origin, so a case cannot leave it.
    pub fn start(&self, site: &Url) -> Result<Url, String> {
        let Some(relative) = &self.url else {
            return Ok(site.clone());
        };
        let authority = |url: &Url| url[..url::Position::AfterPort].to_owned();
        match site.join(relative) {
            Ok(url) if authority(&url) == authority(site) => Ok(url),
            Ok(url) => Err(format!(
                "the case's `url`, {url}, is not on the origin of {site}"
            )),
            Err(error) => Err(format!("the case's `url` is not a URL: {error}")),
        }
    }

    /// What the user said last.
    pub fn prompt(&self) -> Option<&str> {
        last_prompt(&self.messages)
    }
}

fn last_prompt(messages: &[Message]) -> Option<&str> {
    messages.iter().rev().find_map(|message| match message {
        Message::User(text) => Some(text.as_str()),
        _ => None,
    })
}

/// Reads the text of the case file called `file`.
pub fn parse_cases(file: &str, text: &str) -> Result<Vec<Case>, Malformed> {
    let source = Source::parse(text)?;
    let root = source.root();
    let cases = root
        .items()
        .ok_or_else(|| root.error("a case file must be an array of cases"))?;
    if cases.is_empty() {
        return Err(root.error("the file has no cases"));
    }
    cases
        .into_iter()
        .map(|spot| read_case(file, spot))
        .collect()
}

fn read_case(file: &str, spot: Spot) -> Result<Case, Malformed> {
    let case = spot.object(
        "a case",
        &["name", "messages", "expectedCall", "expectQuestion", "url"],
    )?;
    let messages = case.need("messages")?;
    let messages = messages
        .items()
        .ok_or_else(|| messages.error("`messages` must be an array"))?
        .into_iter()
        .map(read_message)
        .collect::<Result<Vec<_>, _>>()?;
    let expect_question = case.flag("expectQuestion")?;
    let expected = match case.need("expectedCall") {
        Ok(nodes) if nodes.is_null() => Vec::new(),
        Ok(nodes) => read_nodes("expectedCall", nodes)?,
        Err(_) if expect_question => Vec::new(),
        Err(missing) => return Err(missing),
    };
    let name = case
        .optional::<String>("name")?
        .map(|name| name.trim().to_owned())
        .filter(|name| !name.is_empty())
        .or_else(|| last_prompt(&messages).map(|prompt| excerpt(prompt, 80)))
        .unwrap_or_else(|| format!("The case on line {}", spot.line()));
    Ok(Case {
        name,
        file: file.to_owned(),
        line: spot.line(),
        url: case.optional("url")?,
        messages,
        expected,
        expect_question,
    })
}

fn read_message(spot: Spot) -> Result<Message, Malformed> {
    let keys = ["type", "role", "content", "name", "arguments", "response"];
    let message = spot.object("a message", &keys)?;
    let kind = match message.get("type") {
        Some(_) => message.word("type", &["message", "functioncall", "functionresponse"])?,
        None => "message",
    };
    Ok(match kind {
        "message" => match message.word("role", &["user", "model", "assistant"])? {
            "user" => Message::User(message.required("content")?),
            _ => Message::Model(message.required("content")?),
        },
        "functioncall" => Message::Call {
            name: message.required("name")?,
            arguments: Value::Object(message.optional("arguments")?.unwrap_or_default()),
        },
        _ => Message::Response {
            name: message.required("name")?,
            response: message.required("response")?,
        },
    })
}

fn read_nodes(key: &str, spot: Spot) -> Result<Vec<Node>, Malformed> {
    let nodes = spot
        .items()
        .ok_or_else(|| spot.error(format!("`{key}` must be an array of calls")))?;
    nodes.into_iter().map(read_node).collect()
}

fn read_node(spot: Spot) -> Result<Node, Malformed> {
    let keys = [
        "functionName",
        "arguments",
        "result",
        "mockOutput",
        "optional",
        "pageText",
        "rejected",
        "submit",
        "ordered",
        "unordered",
    ];
    let node = spot.object("an expected call", &keys)?;
    match (
        node.get("functionName"),
        node.get("ordered"),
        node.get("unordered"),
    ) {
        (Some(_), None, None) => {}
        (None, Some(nodes), None) => return read_nodes("ordered", nodes).map(Node::Ordered),
        (None, None, Some(nodes)) => return read_unordered(nodes),
        _ => {
            let cause =
                "an expected call needs exactly one of `functionName`, `ordered` and `unordered`";
            return Err(spot.error(cause));
        }
    }
    let arguments = node.get("arguments").filter(|spot| !spot.is_null());
    if let Some(spot) = arguments.filter(|spot| spot.entries().is_none()) {
        return Err(spot.error("`arguments` must be an object"));
    }
    Ok(Node::Call(Box::new(ExpectedCall {
        name: node.required("functionName")?,
        arguments: arguments.map(Matcher::read).transpose()?,
        result: node.get("result").map(Matcher::read).transpose()?,
        page_text: node.get("pageText").map(read_page_text).transpose()?,
        mock_output: node
            .get("mockOutput")
            .map_or(Ok(json!({})), |spot| spot.read("mockOutput"))?,
        optional: node.flag("optional")?,
        rejected: node.flag("rejected")?,
        submit: node.flag("submit")?,
        written: spot.read("call")?,
    })))
}

fn read_unordered(spot: Spot) -> Result<Node, Malformed> {
    let nodes = read_nodes("unordered", spot)?;
    if nodes.len() > MAX_NESTED_UNORDERED && nodes.iter().any(|node| !matches!(node, Node::Call(_)))
    {
        return Err(spot.error(format!(
            "an `unordered` group that holds other groups may have at most {MAX_NESTED_UNORDERED} members"
        )));
    }
    Ok(Node::Unordered(nodes))
}

fn read_page_text(spot: Spot) -> Result<Matcher, Malformed> {
    match Matcher::read(spot)? {
        Matcher::Scalar(Value::String(part)) => {
            Ok(Matcher::Constraints(vec![Constraint::Contains(
                crate::text::one_line(&part),
            )]))
        }
        constraints @ Matcher::Constraints(_) => Ok(constraints),
        _ => Err(spot.error("`pageText` must be text, or a constraint such as `$pattern`")),
    }
}

/// Reads `{"tools": […]}`, or the bare array that `trimtab tools --json` prints.
pub fn parse_tools(text: &str) -> Result<Vec<Tool>, Malformed> {
    let source = Source::parse(text)?;
    let root = source.root();
    let list = match root.items() {
        Some(_) => root,
        None => root.object("a tools file", &["tools"])?.need("tools")?,
    };
    let mut tools = indexmap::IndexMap::new();
    for spot in list
        .items()
        .ok_or_else(|| list.error("`tools` must be an array"))?
    {
        let tool = spot.object("a tool", &["name", "description", "inputSchema"])?;
        let schema = tool.optional::<Map<_, _>>("inputSchema")?;
        let definition = Definition {
            name: tool.required("name")?,
            description: tool.required("description")?,
            input_schema: schema.map(|schema| Value::Object(schema).to_string()),
            ..Definition::default()
        };
        let tool = Tool::standalone(Origin::Opaque("tools file".into()), definition);
        if let Some(first) = tools.insert(tool.name.clone(), tool) {
            return Err(spot.error(format!("two tools are named `{}`", first.name)));
        }
    }
    Ok(tools.into_values().collect())
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn case(expected: &Value) -> Case {
        let text = json!([{"messages": [], "expectedCall": expected}]).to_string();
        parse_cases("cases.json", &text).unwrap().remove(0)
    }

    #[test]
    fn history_and_names_are_read() {
        let text = r#"[
          {"id": 7, "expectedCall": null, "messages": [
            {"role": " User", "type": "message", "content": "Add\n  tea"},
            {"role": "model", "type": "functionCall", "name": "add", "arguments": {"item": "tea"}},
            {"role": "user", "type": "functionresponse", "name": "add", "response": {"result": 1}},
            {"role": "model", "type": "message", "content": "Done."}]},
          {"name": " Vague ", "messages": [], "expectQuestion": true}
        ]"#;
        let cases = parse_cases("a.json", text).unwrap();
        assert_eq!((cases[0].name.as_str(), cases[0].line), ("Add tea", 2));
        assert_eq!((cases[1].name.as_str(), cases[1].line), ("Vague", 7));
        assert_eq!(
            cases[0].messages[1..],
            [
                Message::Call {
                    name: "add".into(),
                    arguments: json!({"item": "tea"})
                },
                Message::Response {
                    name: "add".into(),
                    response: json!({"result": 1})
                },
                Message::Model("Done.".into()),
            ]
        );
    }

    #[test]
    fn a_malformed_call_is_refused_with_its_line_and_cause() {
        for (member, cause) in [
            (
                r#""arguments": {"a": {"$regex": "x"}}"#,
                "unknown operator `$regex`",
            ),
            (
                r#""result": [{"$gt": 1, "$near": 2}]"#,
                "unknown operator `$near`",
            ),
            (r#""result": {"$gt": "1"}"#, "`$gt`: invalid type: string"),
            (
                r#""result": {"$type": "integer"}"#,
                "unknown variant `integer`",
            ),
            (
                r#""result": {"$pattern": "("}"#,
                "`$pattern` does not compile",
            ),
            (
                r#""result": {"$pattern": "a)(b"}"#,
                "`$pattern` does not compile",
            ),
            (r#""result": {"$pattern": "(?x)a"}"#, "no flag `x`"),
            (r#""arguments": "{}""#, "`arguments` must be an object"),
            (r#""argumnets": {}"#, "did you mean `arguments`?"),
            (r#""args": {}"#, "did you mean `arguments`?"),
            (r#""page_text": "x""#, "did you mean `pageText`?"),
            (r#""pageText": 1"#, "`pageText` must be text"),
            (r#""optional": "yes""#, "expected a boolean"),
            (r#""result": 'x'"#, "not valid JSON at column 11"),
        ] {
            let text = format!(
                "[{{\"messages\": [],\r\n\"expectedCall\": [{{\r\n\"functionName\": \"f\",\r\n{member}\r\n}}]}}]"
            );
            let error = parse_cases("a.json", &text).unwrap_err();
            assert_eq!(error.line, 4, "{error}");
            assert!(error.cause.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_malformed_file_is_refused() {
        for (text, cause) in [
            ("", "not valid JSON"),
            ("[]", "no cases"),
            ("{}", "must be an array of cases"),
            ("[1]", "a case must be an object"),
            (r#"[{"messages": []}]"#, "a case needs `expectedCall`"),
            (
                r#"[{"messages": [], "expectedCalls": []}]"#,
                "did you mean `expectedCall`?",
            ),
            (
                r#"[{"messages": [], "expectedCall": [{}]}]"#,
                "exactly one of",
            ),
            (
                r#"[{"messages": [{"role": "user"}], "expectedCall": []}]"#,
                "needs `content`",
            ),
            (&"[".repeat(10_000), "recursion limit"),
        ] {
            let error = parse_cases("a.json", text).unwrap_err();
            assert!(error.cause.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_tools_file_has_two_shapes() {
        let tool =
            json!({"name": "a", "description": "A", "inputSchema": null, "outputSchema": null});
        let tools = parse_tools(&json!({"tools": [tool]}).to_string()).unwrap();
        assert_eq!(
            (tools[0].name.as_str(), tools[0].input_schema()),
            ("a", None)
        );
        assert_eq!(parse_tools(&json!([tool]).to_string()).unwrap(), tools);
        let error = parse_tools(&json!([tool, tool]).to_string()).unwrap_err();
        assert_eq!(error.cause, "two tools are named `a`");
    }
}

//! When a form is a tool, and what a page sees of its calls.

use serde_json::json;
use trimtab_tests::{Site, trimtab};

use super::evaluate;

const HELPERS: &str = r#"<script>
const context = document.modelContext;
const tool = async (name = "t") => (await context.getTools()).find((it) => it.name === name);
const next = (type) => new Promise((fired) => context.addEventListener(type, fired, { once: true }));
const ending = (call) => call.catch((error) => error.name);
</script>"#;

fn in_page(body: &str, code: &str) -> serde_json::Value {
    evaluate(&format!("{body}{HELPERS}"), code)
}

#[test]
fn the_schema_is_current_whenever_it_is_read() {
    let body = r#"<label id=l for=s>Old</label>
        <form id=f toolname=t tooldescription=d><select id=s name=a><option>1</select></form>"#;
    let code = r#"
        await tool();
        l.firstChild.data = "New";
        s.add(new Option("2"));
        const { description, enum: choices } = (await tool()).inputSchema.properties.a;
        return [description, choices];"#;
    assert_eq!(in_page(body, code), json!(["New", ["1", "2"]]));
}

#[test]
fn only_a_change_to_the_tool_fires_toolchange() {
    let body = "<form id=f toolname=t tooldescription=d><input id=a name=a type=number><button id=b></form>";
    let code = r#"
        await tool();
        let changes = 0;
        context.addEventListener("toolchange", () => changes++);
        a.value = a.defaultValue = "4";
        b.disabled = true;
        f.append("text");
        await tool();
        const quiet = changes;
        a.required = true;
        await next("toolchange");
        return quiet;"#;
    assert_eq!(in_page(body, code), 0);
}

#[test]
fn a_form_that_lost_a_clash_registers_when_the_name_is_free() {
    let body = "<form id=f toolname=t tooldescription=first></form><form toolname=t tooldescription=second></form>";
    let code = r#"
        const first = (await tool()).description;
        f.remove();
        const script = new AbortController();
        await context.registerTool({ name: "t", description: "script", execute() {} }, { signal: script.signal });
        const between = (await tool()).description;
        script.abort();
        return [first, between, (await tool()).description];"#;
    assert_eq!(in_page(body, code), json!(["first", "script", "second"]));
}

#[test]
fn a_waiting_call_marks_its_form_until_it_is_answered_reset_removed_or_aborted() {
    let body = r#"<form id=f toolname=t tooldescription=d
        onsubmit="event.preventDefault(); event.respondWith('sent')"><input name=a><button id=b></form>"#;
    let code = r#"
        const form = f, button = b, seen = [];
        const marks = () => [form.matches(":tool-form-active"), button.matches(":tool-submit-active"),
                             getComputedStyle(form).outlineStyle].join();
        for (const end of [() => button.click(), () => form.reset(), (call) => call.abort(), () => form.remove()]) {
            const controller = new AbortController();
            const call = ending(context.executeTool(await tool(), { a: "x" }, { signal: controller.signal }));
            await next("toolactivated");
            const waiting = marks();
            const cancelled = next("toolcancel");
            end(controller);
            const result = await call;
            if (result !== "sent") await cancelled;
            seen.push([waiting, result, form.matches(":tool-form-active") || button.matches(":tool-submit-active")]);
        }
        return seen;"#;
    let row = |result| json!(["true,true,dashed", result, false]);
    let expected = json!([
        row("sent"),
        row("AbortError"),
        row("AbortError"),
        row("AbortError")
    ]);
    assert_eq!(in_page(body, code), expected);
}

#[test]
fn overlapping_calls_each_get_their_own_answer() {
    let body = "<form id=f toolname=t tooldescription=d toolautosubmit><input name=a></form>";
    let code = r#"
        const answers = [];
        f.onsubmit = (event) => {
            const value = f.a.value;
            event.preventDefault();
            event.respondWith(new Promise((resolve) => answers.unshift(() => resolve(value))));
            f.reset();
            if (answers.length === 2) answers.forEach((answer) => answer());
        };
        const it = await tool();
        return Promise.all(["one", "two"].map((a) => context.executeTool(it, { a })));"#;
    assert_eq!(in_page(body, code), json!(["one", "two"]));
}

#[test]
fn respond_with_needs_a_prevented_submission_of_a_call() {
    let body = "<form id=f toolname=t tooldescription=d toolautosubmit></form>";
    let code = r#"
        const seen = [];
        let last;
        const attempt = (event) => {
            try { event.respondWith("answer"); seen.push("taken"); } catch (error) { seen.push(error.name); }
        };
        f.onsubmit = (event) => { attempt(event); event.preventDefault(); attempt(last = event); };
        f.requestSubmit();
        seen.push(await context.executeTool(await tool()));
        attempt(last);
        return seen;"#;
    let refused = "InvalidStateError";
    assert_eq!(
        in_page(body, code),
        json!([refused, refused, refused, "taken", "answer", refused])
    );
}

#[test]
fn a_select_picks_its_option_as_html_says() {
    let body = "<select id=s><option disabled>a<option>b<option>c</select>";
    let code = r#"
        const seen = [s.value];
        s.selectedIndex = -1;
        s.add(new Option("d"));
        seen.push(s.value);
        s.add(new Option("e", "e", true, true));
        s.add(new Option("f"));
        return [...seen, s.value];"#;
    assert_eq!(in_page(body, code), json!(["b", "b", "e"]));
}

#[test]
fn validity_follows_controls_and_radio_groups() {
    let body = "<form id=f><fieldset id=g><input><input type=radio name=r id=one value=''>
        <input type=radio name=r id=two></fieldset></form>";
    let code = r#"
        const invalid = () => [f, g, one, two].filter((it) => it.matches(":invalid")).length;
        const seen = [invalid()];
        two.required = true;
        seen.push(invalid());
        one.checked = true;
        seen.push(invalid(), new FormData(f).get("r"));
        g.insertAdjacentHTML("beforeend", "<input required>");
        return [...seen, invalid()];"#;
    assert_eq!(in_page(body, code), json!([0, 4, 0, "", 2]));
}

#[test]
fn large_forms_list_in_full() {
    let inputs: String = (0..1000)
        .map(|n| format!("<label for=i{n}>L{n}</label><input id=i{n} name=i{n}>"))
        .collect();
    let options: String = (0..10_000).map(|n| format!("<option>{n}")).collect();
    let site = Site::page(&format!(
        "<form toolname=t tooldescription=d>{inputs}<select name=s>{options}</select></form>"
    ));
    let tools = trimtab(["tools", "--json", &site.url("/")]).exits(0).json();
    let properties = &tools[0]["inputSchema"]["properties"];
    assert_eq!(properties["i999"]["description"], "L999");
    assert_eq!(properties["s"]["enum"].as_array().unwrap().len(), 10_000);
}

#[test]
fn forms_are_ordinary_with_webmcp_off() {
    let site = Site::page(
        r#"<form id=f toolname=t tooldescription=d onsubmit="event.preventDefault();
             document.body.append('agentInvoked is ' + event.agentInvoked)"></form><script>f.requestSubmit()</script>"#,
    );
    let page = trimtab(["read", "--no-webmcp", &site.url("/")]).exits(0);
    assert!(
        page.stdout.contains("agentInvoked is undefined"),
        "{page:?}"
    );
}

//! <https://webmachinelearning.github.io/webmcp/#toolcancelevent>

super::events::tool_event!(
    ToolCancelEvent,
    ToolCancelEventBinding,
    ToolCancelEventMethods,
    ToolCancelEventInit
);

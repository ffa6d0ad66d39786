//! <https://webmachinelearning.github.io/webmcp/#toolactivatedevent>

super::events::tool_event!(
    ToolActivatedEvent,
    ToolActivatedEventBinding,
    ToolActivatedEventMethods,
    ToolActivatedEventInit
);

// https://webmachinelearning.github.io/webmcp/#toolactivatedevent
[Exposed=Window, SecureContext, Func="ModelContext::is_enabled"]
interface ToolActivatedEvent : Event {
  constructor(DOMString type, optional ToolActivatedEventInit eventInitDict = {});
  readonly attribute DOMString toolName;
};

dictionary ToolActivatedEventInit : EventInit {
  DOMString toolName = "";
};

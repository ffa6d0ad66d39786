// https://webmachinelearning.github.io/webmcp/#toolcancelevent
[Exposed=Window, SecureContext, Func="ModelContext::is_enabled"]
interface ToolCancelEvent : Event {
  constructor(DOMString type, optional ToolCancelEventInit eventInitDict = {});
  readonly attribute DOMString toolName;
};

dictionary ToolCancelEventInit : EventInit {
  DOMString toolName = "";
};

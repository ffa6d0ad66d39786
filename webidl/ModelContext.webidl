// https://webmachinelearning.github.io/webmcp/#model-context-container
[Exposed=Window, SecureContext, Func="ModelContext::is_enabled"]
interface ModelContext : EventTarget {
  Promise<undefined> registerTool(ModelContextTool tool, optional ModelContextRegisterToolOptions options = {});
  Promise<sequence<Tool>> getTools(optional ModelContextGetToolOptions options = {});
  // `tool` is a Tool or, as pages written for Chromium pass, a dictionary copied from one. `input` is
  // checked by hand, so that an author who passes JSON text can be told.
  Promise<DOMString?> executeTool(object tool, optional any input, optional ModelContextExecuteToolOptions options = {});
  [Throws] undefined waitForToolsUntil(Promise<any> promise);

  attribute EventHandler ontoolchange;
  attribute EventHandler ontoolactivated;
  attribute EventHandler ontoolcancel;
};

partial interface Document {
  [SecureContext, SameObject, Func="ModelContext::is_enabled"]
  readonly attribute ModelContext modelContext;
};

partial interface HTMLIFrameElement {
  [CEReactions] attribute DOMString allow;
};

dictionary ModelContextTool {
  required DOMString name;
  USVString title;
  required DOMString description;
  object inputSchema;
  object outputSchema;
  required ToolExecuteCallback execute;
  ToolAnnotations annotations;
};

dictionary ToolAnnotations {
  boolean readOnlyHint = false;
  boolean untrustedContentHint = false;
  boolean consequentialHint = false;
  boolean debugging = false;
};

dictionary ToolExecuteCallbackOptions {
  required AbortSignal signal;
};

// The result is wrapped in a promise by hand, which keeps a synchronous throw's value.
callback ToolExecuteCallback = any (any input, ToolExecuteCallbackOptions options);

dictionary ModelContextRegisterToolOptions {
  AbortSignal signal;
  sequence<USVString> exposedTo = [];
};

dictionary ModelContextGetToolOptions {
  sequence<USVString> fromOrigins = [];
};

dictionary ModelContextExecuteToolOptions {
  AbortSignal signal;
};

// Non-standard: what `executeTool` reads from a copy of a Tool.
dictionary CopiedTool {
  required DOMString name;
  required USVString origin;
  required WindowProxy window;
};

//! MCP on a byte stream. rmcp's own transport drops a request that it cannot parse, such as one with
//! half a surrogate pair, and the client then waits in vain; this one answers every request.

use std::io;

use rmcp::model::{
    CallToolRequest, ClientJsonRpcMessage, JsonRpcRequest, RequestId, ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use trimtab_webmcp::parse_json;

use crate::MAX_MESSAGE_BYTES;
use crate::lines::{self, Reader, Writer};

pub(crate) struct LineTransport {
    reader: BufReader<Reader>,
    /// Kept here, because rmcp drops an unfinished `receive`.
    line: Vec<u8>,
    /// The rest of an overlong line is being thrown away.
    skipping: bool,
    outbox: mpsc::UnboundedSender<ServerJsonRpcMessage>,
    writing: JoinHandle<io::Result<()>>,
}

impl LineTransport {
    pub fn new(reader: Reader, writer: Writer) -> Self {
        let (outbox, writing) = lines::outbox(writer);
        Self {
            reader: BufReader::with_capacity(64 << 10, reader),
            line: Vec::new(),
            skipping: false,
            outbox,
            writing,
        }
    }

    async fn next_line(&mut self) -> Option<Vec<u8>> {
        loop {
            let room = (MAX_MESSAGE_BYTES - self.line.len()) as u64;
            let mut reader = (&mut self.reader).take(room);
            reader.read_until(b'\n', &mut self.line).await.ok()?;
            let line = std::mem::take(&mut self.line);
            let goes_on = line.len() == MAX_MESSAGE_BYTES && !line.ends_with(b"\n");
            match (std::mem::replace(&mut self.skipping, goes_on), goes_on) {
                _ if line.is_empty() => return None,
                (false, false) => return Some(line),
                (false, true) => {
                    let limit = MAX_MESSAGE_BYTES >> 20;
                    self.refuse(None, format!("the message is over the limit of {limit} MB"));
                }
                (true, _) => {}
            }
        }
    }

    fn refuse(&self, id: Option<RequestId>, cause: String) {
        let error = ErrorData::invalid_request(cause, None);
        let _ = self.outbox.send(ServerJsonRpcMessage::error(error, id));
    }
}

impl Transport<RoleServer> for LineTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let sent = self.outbox.send(message);
        std::future::ready(sent.map_err(|_| io::ErrorKind::BrokenPipe.into()))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while !self.outbox.is_closed() {
            let line = self.next_line().await?;
            let (text, _) = encoding_rs::UTF_8.decode_with_bom_removal(&line);
            match parse(&text) {
                Ok(message) => return Some(message),
                Err(error) => {
                    if let Some(id) = request_id(&text) {
                        self.refuse(Some(id), format!("cannot read the request: {error}"));
                    }
                }
            }
        }
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        self.outbox = mpsc::unbounded_channel().0;
        tokio::time::timeout(crate::WIND_DOWN, &mut self.writing).await??
    }
}

/// A call is read as one at once. rmcp would try it as each other kind of request first.
fn parse(text: &str) -> serde_json::Result<ClientJsonRpcMessage> {
    let mut message = parse_json(text)?;
    if message["method"] != "tools/call" {
        return serde_json::from_value(message);
    }
    if let Some(arguments) = message.pointer_mut("/params/arguments") {
        match arguments {
            Value::Null => *arguments = json!({}),
            Value::String(text) => *arguments = parse_json(text)?,
            _ => {}
        }
    }
    let call: JsonRpcRequest<CallToolRequest> = serde_json::from_value(message)?;
    Ok(ClientJsonRpcMessage::request(call.request.into(), call.id))
}

/// Skipping a value is more lenient than reading it, so this finds the id of most bad requests.
fn request_id(text: &str) -> Option<RequestId> {
    #[derive(Deserialize)]
    struct Request {
        id: RequestId,
        #[serde(rename = "method")]
        _method: serde::de::IgnoredAny,
    }
    Some(serde_json::from_str::<Request>(text).ok()?.id)
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncWriteExt;

    use super::*;

    #[tokio::test]
    async fn a_message_at_the_limit_is_read_and_one_past_it_is_refused_by_name() {
        let (mut client, server) = tokio::io::duplex(1 << 20);
        let (reader, writer) = tokio::io::split(server);
        let mut transport = LineTransport::new(Box::new(reader), Box::new(writer));
        let client = tokio::spawn(async move {
            for length in [MAX_MESSAGE_BYTES, MAX_MESSAGE_BYTES + 1, 2] {
                let mut line = vec![b' '; length];
                line[length - 1] = b'\n';
                client.write_all(&line).await.unwrap();
            }
            BufReader::new(client).lines().next_line().await.unwrap()
        });
        let at_the_limit = transport.next_line().await.unwrap();
        assert_eq!(at_the_limit.len(), MAX_MESSAGE_BYTES);
        assert_eq!(transport.next_line().await.unwrap(), b" \n");
        assert!(client.await.unwrap().unwrap().contains("limit of 64 MB"));
    }
}

//! A bound on one process's open requests. Each holds descriptors of the browser's, and without any
//! left the network layer stops for every tab.

use std::sync::{Arc, Weak};

use net_traits::request::{Destination, RequestBuilder};
use net_traits::{FetchChannels, FetchTaskTarget};

use super::navigation::failure;
use crate::fetch::methods::CancellationListener;

/// Above what a development server's unbundled modules come to.
const LIMIT: usize = 2_500;

/// A request holds its listener for as long as it runs.
#[derive(Default)]
pub(super) struct InFlight {
    /// Counted apart, so that a long gallery does not cost a page its scripts.
    images: Vec<Weak<CancellationListener>>,
    others: Vec<Weak<CancellationListener>>,
    /// Kept for the request that is about to start.
    newest: Option<Arc<CancellationListener>>,
}

impl InFlight {
    fn like(&mut self, request: &RequestBuilder) -> &mut Vec<Weak<CancellationListener>> {
        match request.destination {
            Destination::Image => &mut self.images,
            _ => &mut self.others,
        }
    }

    pub fn has_no_room_for(&mut self, request: &RequestBuilder) -> bool {
        let open = self.like(request);
        if open.len() >= LIMIT {
            open.retain(|listener| listener.strong_count() > 0);
        }
        open.len() >= LIMIT
    }

    pub fn add(&mut self, request: &RequestBuilder, listener: Arc<CancellationListener>) {
        self.like(request).push(Arc::downgrade(&listener));
        self.newest = Some(listener);
    }
}

pub(super) fn refuse(request: RequestBuilder, channels: FetchChannels) {
    let mut page: Box<dyn FetchTaskTarget> = match channels {
        FetchChannels::ResponseMsg(page) => Box::new(page),
        FetchChannels::WebSocket { event_sender, .. } => Box::new(event_sender),
        FetchChannels::Prefetch => return,
    };
    let request = request.build();
    let response = failure("The page is at the limit of 2,500 open requests.");
    page.process_response(&request, &response);
    page.process_response_eof(&request, &response);
}

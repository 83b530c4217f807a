// Posts to the toy driver of the tests of `review`, while it is being stopped.
//
// cqcheck-source: drivers/infiniband/review_driver.c

#include "kernel/guest/harness.h"
#include "kernel/testing/review_driver.h"

static int posts;
static int mode;
static bool drains;

static void poster(void* unused) {
  static const char* const kinds[] = {"small", "large", "broken"};
  for (int post = 0; post < posts; ++post) {
    cq_yield("is between posts");
    demo_post(cq_choose("kind", kinds, drains ? 2 : 3), mode);
  }
  if (drains) {
    demo_drain();
  }
}

static void stopper(void* unused) { demo_stop(); }

void cq_setup(void) {
  static const char* const modes[] = {"usual", "rare"};
  posts = cq_bound("posts", "Requests", 1, 100, 2, 20);
  mode = cq_parameter("mode", "How they are posted", modes, 0, 1, 0, 0);
  drains = demo_can_drain() &&
           cq_feature("drain", "The poster waits for a request", false, true);
  cq_thread("poster", poster, NULL);
  cq_thread("stopper", stopper, NULL);
}

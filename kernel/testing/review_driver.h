// The calls of the toy driver that the tests of `review` patch.

#ifndef CQCHECK_KERNEL_TESTING_REVIEW_DRIVER_H_
#define CQCHECK_KERNEL_TESTING_REVIEW_DRIVER_H_

enum { DEMO_SMALL, DEMO_LARGE, DEMO_BROKEN };
enum { DEMO_USUAL_MODE, DEMO_RARE_MODE };

void demo_post(int kind, int mode);
void demo_stop(void);
int demo_can_drain(void);
void demo_drain(void);

#endif  // CQCHECK_KERNEL_TESTING_REVIEW_DRIVER_H_

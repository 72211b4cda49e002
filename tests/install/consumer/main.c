void show_device(void);

int main(void) { show_device(); }

! Waits in a subroutine of a module.
module wheel
contains
  subroutine turn()
    call sleep(3600)
  end subroutine
end module

program mill
  use wheel
  print '(a)', 'ready'
  flush(6)
  call turn()
end program
